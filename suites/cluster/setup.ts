// One cluster serves the whole suite, as each test has a database and a task queue of its own.
import { startCluster } from "./cluster.ts";

export default async function setup(): Promise<() => Promise<void>> {
  const { servers, stop } = await startCluster();
  process.env.TEST_CLUSTER = JSON.stringify(servers);
  return stop;
}
