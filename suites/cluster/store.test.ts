import { describe } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { PostgresStore } from "../../src/store/postgres/store.ts";
import { storeContract } from "../../test/store/contract.ts";
import { newEngine } from "./cluster.ts";

describe("PostgreSQL", () =>
  storeContract(async () => {
    const { postgres } = await newEngine();
    return [new PostgresStore(await openPostgres(postgres)), new PostgresStore(await openPostgres(postgres))];
  }));
