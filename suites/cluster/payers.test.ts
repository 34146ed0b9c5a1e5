import { test } from "vitest";
import { payEachInvoiceOnce, undoAcrossKills } from "../kill/payers.ts";
import { newEngine } from "./cluster.ts";

test(
  "workers that pay the same invoices under kill -9 pay each once",
  async () => payEachInvoiceOnce(await newEngine()),
  1_800_000,
);

test("an undo starts and finishes across kill -9", async () => undoAcrossKills(await newEngine()));
