// Searches of many stored runs, each beside the same on a hundredth as many; and a store's size under steady load.
//   npm run bench:history -- [--runs 100000] [search] [growth]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { settingsFrom } from "../../src/config/load.ts";
import { type Engine, hostOn } from "../../src/host/host.ts";
import { servicesOf } from "../../src/host/parts.ts";
import { findRuns } from "../../src/host/search.ts";
import { openRegistry } from "../../src/host/wire.ts";
import { Lister } from "../../src/journal/listing.ts";
import { loadEntries } from "../../src/orchestrator/reading.ts";
import { summariesOf } from "../../src/server/listing.ts";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { PostgresStore } from "../../src/store/postgres/store.ts";
import { openStore } from "../../src/store/sqlite/open.ts";
import type { Append } from "../../src/store/store.ts";
import { newEngine, startPostgres } from "../../suites/cluster/cluster.ts";
import { printTable } from "../speed/peers.mjs";

const { values, positionals } = parseArgs({ options: { runs: { type: "string" } }, allowPositionals: true });
const count = Number(values.runs ?? 100_000);
const root = mkdtempSync(join(tmpdir(), "hostproof-history-"));
const { servers, stop } = await startPostgres();
const stores = ["SQLite", "PostgreSQL"];

async function open(kind: string, policy: object[] = []): Promise<Engine> {
  const dir = mkdtempSync(join(root, "host-"));
  const functions = { "bank/pay": { run: ({ invoice }) => ({ receipt: invoice }) } };
  const settings = await settingsFrom({ root: dir, functions, policy });
  const store =
    kind === "SQLite"
      ? await openStore(dir)
      : new PostgresStore(await openPostgres((await newEngine(servers)).postgres));
  return hostOn(settings, servicesOf(settings, store, openRegistry(settings)));
}

const vacuum = ({ store }: Engine): unknown => store instanceof PostgresStore && store.database.query("VACUUM ANALYZE");

const paying = (invoice: string) => ({
  plan: {
    name: "payables",
    description: "Pay an approved invoice, and note it in the books",
    steps: {
      pay: {
        call: "bank/pay",
        with: { invoice, to: "DE89370400440532013000", vendor: "Acme Supplies", amount: 1250.5 },
      },
    },
  },
});

/** One real run, then rows and listings like its own. A search reads no journal, so those runs get none. */
async function filled(kind: string, runs: number): Promise<Engine> {
  const host = await open(kind, [{ call: "bank/pay", once: { invoice: "args.invoice" } }]);
  const { run } = await host.run(paying("INV-first"));
  const lister = new Lister();
  for (const entry of await loadEntries(host.store, run)) lister.add(entry);
  const model = lister.listing();
  const appendOf = (at: number): Append => ({
    run: Math.random().toString(36).slice(2),
    create: { user: `user${at % 20}`, startedAt: Date.now() - (runs - at) * 60_000 },
    listing: {
      ...model,
      playbook: `book${at % 10}`,
      unknown: at === 7,
      words: model.words.replace("first", String(at)),
    },
    status: at % 5000 === 7 ? "failed" : "completed",
    ...{ seq: 0, links: [], releases: [], receipts: [], dueAt: null, leave: true },
  });
  for (let from = 1; from < runs; from += 1000)
    await host.store.commit(Array.from({ length: Math.min(1000, runs - from) }, (_, at) => appendOf(from + at)));
  await vacuum(host); // As the server does by itself.
  return host;
}

const searches = {
  "no filter": {},
  "a rare status": { status: "failed" },
  "a playbook": { playbook: "book3" },
  "a playbook that never ran": { playbook: "none" },
  "a key, of the oldest run": { key: "invoice=INV-first" },
  "text, in the oldest run": { find: "inv-first" },
  "text, in every run": { find: "acme" },
  "the last 10 minutes": { since: "10m" },
  "an unknown effect": { unknown: true },
  "text, playbook, status and time": { find: "acme", playbook: "book7", status: "failed", since: "365d" },
};

/** The median of 9, for a page of 50 as the API lists it. */
async function searchMs({ store }: Engine, filters: object): Promise<string> {
  const times: number[] = [];
  while (times.length < 9) {
    const began = performance.now();
    await summariesOf(store, await findRuns(store, { ...filters, limit: 50 }));
    times.push(performance.now() - began);
  }
  return (times.sort((a, b) => a - b)[4] as number).toFixed(1);
}

async function search(): Promise<void> {
  const rows = Object.keys(searches).map((name) => [name]);
  const head = ["Search"];
  for (const kind of stores) {
    for (const runs of [count / 100, count]) {
      const host = await filled(kind, runs);
      head.push(`${kind}, ${runs.toLocaleString("en-US")} runs`);
      for (const [at, filters] of Object.values(searches).entries()) rows[at]?.push(await searchMs(host, filters));
      await host.close();
    }
  }
  printTable("Milliseconds for a search", head, rows);
}

/** Real runs, in rounds. Retention is one round long. */
async function growth(): Promise<void> {
  const [rounds, perRound] = [12, Math.ceil(count / 500)];
  const rows: string[][] = [];
  for (const kind of stores) {
    for (const prunes of [false, true]) {
      const host = await open(kind);
      const sizes: string[] = [];
      for (let round = 1; round <= rounds; round++) {
        const began = Date.now();
        await Promise.all(Array.from({ length: perRound }, (_, at) => host.run(paying(`INV-${round}-${at}`))));
        if (prunes) await host.prune(Date.now() - began);
        await vacuum(host);
        if (round % 3 === 0) sizes.push(((await host.store.removal.disk.bytes()) / 2 ** 20).toFixed(1));
      }
      rows.push([`${kind}, ${prunes ? "pruned" : "not pruned"}`, ...sizes]);
      await host.close();
    }
  }
  printTable("Megabytes stored", ["Store", ...[3, 6, 9, 12].map((round) => `${round * perRound} runs`)], rows);
}

try {
  for (const [name, part] of Object.entries({ search, growth }))
    if (positionals.length === 0 || positionals.includes(name)) await part();
} finally {
  await stop();
  rmSync(root, { recursive: true, force: true });
}
