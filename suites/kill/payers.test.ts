import { test } from "vitest";
import { payEachInvoiceOnce, undoAcrossKills } from "./payers.ts";

test("processes that pay the same invoices under kill -9 pay each once", () => payEachInvoiceOnce(), 900_000);

test("an undo starts and finishes across kill -9", () => undoAcrossKills());
