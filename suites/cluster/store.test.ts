import { afterAll, beforeAll, describe } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { PostgresStore } from "../../src/store/postgres/store.ts";
import { storeContract } from "../../test/store/contract.ts";
import { type Cluster, startCluster } from "./cluster.ts";

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster.stop());

describe("PostgreSQL", () =>
  storeContract(async () => {
    const { postgres } = await cluster.engine();
    return [new PostgresStore(await openPostgres(postgres)), new PostgresStore(await openPostgres(postgres))];
  }));
