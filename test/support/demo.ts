import { readFileSync } from "node:fs";
import { join } from "node:path";
import { accounts, type Entry, Ledger } from "../../examples/financial-planner/bank/ledger.ts";

/** The payments in the bank's own file, for a demo that ran in `dir`. */
export function payments(dir: string, data = ".hostproof/demo"): Entry[] {
  const ledger = new Ledger(join(dir, data, "planner"));
  try {
    return ledger.entries().filter(({ from }) => from === accounts.checking);
  } finally {
    ledger.close();
  }
}

/** The process of the servers that started last, by their log. */
export function serversPid(dir: string, data = ".hostproof/demo"): number {
  const log = readFileSync(join(dir, data, "planner", "servers.log"), "utf8");
  return Number([...log.matchAll(/process (\d+) started/g)].at(-1)?.[1]);
}
