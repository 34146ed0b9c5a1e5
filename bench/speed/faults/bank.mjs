import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const ledgerOf = (folder) => join(folder, "ledger");
const entriesOf = (folder) =>
  existsSync(ledgerOf(folder)) ? readFileSync(ledgerOf(folder), "utf8").split("\n").slice(0, -1) : [];

/** Requests under one key are one payment, as at a bank that honours keys. */
export const paymentsIn = (folder) => new Set(entriesOf(folder).map((key, index) => key || index)).size;

/** Pays at once. The fault strikes between the first payment and its reply. */
export async function pay(folder, fault, key, cancel) {
  const isFirst = entriesOf(folder).length === 0;
  appendFileSync(ledgerOf(folder), `${key ?? ""}\n`);
  if (!isFirst) return "paid";
  await sleep(300);
  if (fault === "crash") process.kill(process.pid, "SIGKILL");
  if (fault === "cancel") cancel();
  // Past both the time-out and hostproof's wait for a late reply.
  await sleep(fault === "timeout" ? 6000 : 1000);
  return "paid";
}
