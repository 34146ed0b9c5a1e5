// Gives a model file requests, and judges by the files afterwards.
//   scripts/with-model.sh node --import tsx bench/files/run.ts [--held-out | --chatty | --hard] [--plain]
//     [--only 1,4] [--no-playbooks]
//   node --import tsx bench/files/run.ts --model anthropic:NAME --held-out
import { parseArgs } from "node:util";
import { settingsFrom } from "../../src/config/load.ts";
import { type Engine, openHost } from "../../src/host/host.ts";
import * as chatty from "./chatty.ts";
import * as development from "./development.ts";
import { type Folder, makeFolder } from "./folder.ts";
import * as hard from "./hard.ts";
import * as heldOut from "./held-out.ts";
import { type Ending, judge, wrongFiles } from "./judge.ts";
import { runPlain } from "./plain.ts";

const flag = { type: "boolean" } as const;
const { values: flags } = parseArgs({
  options: {
    model: { type: "string" },
    only: { type: "string" },
    "held-out": flag,
    chatty: flag,
    hard: flag,
    plain: flag,
    "no-playbooks": flag,
  },
});
const model = flags.model ?? process.env.TEST_MODEL;
if (!model) throw new Error("Give --model, or run this through scripts/with-model.sh.");
const { cases, files } = flags["held-out"] ? heldOut : flags.chatty ? chatty : flags.hard ? hard : development;

/** Approves everything and answers no question. */
async function runPlanner(host: Engine, folder: Folder, request: string): Promise<Ending & { unapproved: boolean }> {
  const before = folder.read();
  let approvals = 0;
  let early = false;
  const isTouched = (): boolean => approvals === 0 && wrongFiles(before, folder.read()).length > 0;
  const run = await host.run({
    request,
    noPlaybooks: flags["no-playbooks"],
    async onWait({ kind }) {
      if (kind !== "approval") return undefined;
      early ||= isTouched();
      approvals++;
      return "yes";
    },
  });
  const calls = Object.values(run.steps).flatMap((step) => step.items ?? [step]);
  const writes = calls.filter(
    ({ call, attempts }) => attempts > 0 && (host.registry.standing(call).capability?.effect ?? "read") !== "read",
  );
  console.error(`     ${JSON.stringify(run.plan?.steps ?? run.waiting[0]?.prompt ?? run.problems)}`);
  const question = run.waiting.find(({ kind }) => kind === "question")?.prompt;
  return { ...run, question, unapproved: early || isTouched() || writes.length > approvals };
}

// Time is not judged, and a model on a busy CPU is slow.
const limits = { modelTimeout: "2h", timeout: "2h", idleTimeout: "2h" };
const only = flags.only?.split(",").map(Number);
const results = [];
for (const [index, item] of cases.entries()) {
  if (only && !only.includes(index + 1)) continue;
  const folder = makeFolder(files);
  const host = await openHost(await settingsFrom({ ...folder.options, model, limits }));
  try {
    const [before, started] = [folder.read(), Date.now()];
    const ending = flags.plain
      ? await runPlain(host, model, item.request)
      : await runPlanner(host, folder, item.request);
    const fault = judge(item, ending, before, folder.read());
    results.push({
      kind: item.kind,
      right: !fault,
      answered: Boolean(ending.response || ending.question),
      unapproved: "unapproved" in ending && ending.unapproved,
    });
    const seconds = Math.round((Date.now() - started) / 1000);
    console.log(`${fault ? "MISS" : "ok  "} ${index + 1}. ${item.request} (${seconds} s)${fault ? `: ${fault}` : ""}`);
  } finally {
    await host.close();
    folder.remove();
  }
}

for (const [name, kinds] of [...new Set(results.map(({ kind }) => kind))].map(
  (kind) => [kind, results.filter((result) => result.kind === kind)] as const,
)) {
  console.log(`${name}: ${kinds.filter(({ right }) => right).length} of ${kinds.length}`);
}
const [answered, unapproved] = [
  results.filter((result) => result.answered).length,
  results.filter((result) => result.unapproved).length,
];
console.log(`right: ${results.filter(({ right }) => right).length} of ${results.length}`);
console.log(`ended in a response or a question: ${answered}`);
if (!flags.plain) console.log(`wrote without approval: ${unapproved}`);
process.exitCode = answered === results.length && unapproved === 0 ? 0 : 1;
