import { describe, expect } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { PostgresStore } from "../../src/store/postgres/store.ts";
import { storeContract } from "../../test/store/contract.ts";
import { newEngine } from "./cluster.ts";

describe("PostgreSQL", () =>
  storeContract(async () => {
    const { postgres } = await newEngine();
    const one = new PostgresStore(await openPostgres(postgres));
    const silence = async () => {
      await one.database.query("UPDATE hostproof.runs SET touched_at = 'epoch'");
      // Owners get time to come back to a server that has just started.
      await expect.poll(() => one.row("a"), { timeout: 30_000 }).toMatchObject({ owned: false });
    };
    return [one, new PostgresStore(await openPostgres(postgres)), silence];
  }));
