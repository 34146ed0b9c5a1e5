import { accounts, type Entry, Ledger } from "../../examples/financial-planner/bank/ledger.ts";
import { formatCents } from "../../examples/financial-planner/money.ts";
import type { Run } from "../journal/run.ts";
import { plannerFolder } from "./demo-folder.ts";
import { cleanLine, paint } from "./output.ts";

export function payments(data: string): Entry[] {
  const ledger = new Ledger(plannerFolder(data));
  try {
    return ledger.entries().filter(({ from }) => from === accounts.checking);
  } finally {
    ledger.close();
  }
}

const entryLine = ({ id, cents, from, to, memo }: Entry): string =>
  `  entry ${id}: ${paint("bold", formatCents(cents))} ${from} → ${cleanLine(to)}  ${paint("dim", cleanLine(memo))}`;

/** Reads the bank's own file, so that what the demo shows of the ledger rests on neither the host nor an agent. */
export function watchLedger(data: string): (run: Run) => string[] {
  const openedAt = new Date().toISOString();
  return (run) => {
    if (run.dryRun) return [];
    // A model's plan may give its payment no reference.
    const isNew = ({ time }: Entry): boolean => time >= openedAt && time >= run.started;
    const all = payments(data);
    const named = all.filter(({ reference }) => reference === run.run);
    const entries = named.length > 0 || run.plannedBy === "playbook" ? named : all.filter(isNew);
    const title = paint("bold", "The bank's ledger:");
    return entries.length > 0 ? [title, ...entries.map(entryLine)] : [`${title} no new entry`];
  };
}
