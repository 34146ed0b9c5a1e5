// One measurement, in a process of its own: node invoices.mjs hostproof|dbos COUNT [ENGINE AS JSON]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openBooks } from "./books.mjs";

const [name, count, engine] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), "hostproof-jobs-"));
const books = openBooks(Number(count));
const job = await (await import(`./${name}.mjs`)).open(books, { folder, engine: engine && JSON.parse(engine) });
const [began, cpu] = [performance.now(), process.cpuUsage()];
await job.run();
const [ms, { user, system }] = [performance.now() - began, process.cpuUsage(cpu)];
books.check();
await job.close();
rmSync(folder, { recursive: true });
console.log(
  JSON.stringify({ ms, cpuMs: (user + system) / 1000, peakMb: (process.resourceUsage().maxRSS * 1024) / 1e6 }),
);
