// What a real document costs: the first `registry list`, and a later run of one call, beside the same call to an API
// of one operation, and a run with no API.
import { rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { documentOf } from "./documents.mjs";
import { project, serve } from "./project.mjs";

const rounds = 5;
const median = (results, key) => results.map((result) => result[key]).sort((a, b) => a - b)[results.length >> 1];

export async function measureLoad() {
  const url = await serve(
    createServer((_, response) => response.setHeader("content-type", "application/json").end('{"id":"1"}')),
  );
  const small = { openapi: "3.1.0", paths: { "/a": { get: { operationId: "read" } } } };
  const cases = [
    { name: "no API", step: { call: "host/value", with: { id: "1" } } },
    { name: "one operation", openapi: "small.json", step: { call: "api/read" } },
    { name: "Stripe", openapi: documentOf("stripe"), step: { call: "api/GetChargesCharge", with: { charge: "1" } } },
    { name: "GitHub", openapi: documentOf("github"), step: { call: "api/repos/get", with: { owner: "a", repo: "b" } } },
  ].map(({ name, openapi, step }) => {
    const user = project(
      openapi ? { apis: { api: { openapi, url, headers: { Authorization: "Bearer sk_test_1234" } } } } : {},
    );
    user.write("small.json", small);
    user.write("plan.json", { steps: { read: step } });
    return { name, user, lock: join(user.dir, "hostproof.lock"), lists: [], runs: [] };
  });
  // In turn, so that a busy moment of the machine falls on all alike.
  for (let round = 0; round < rounds; round++) {
    for (const { user, lock, lists, runs } of cases) {
      rmSync(lock, { force: true });
      lists.push(await user.run(["registry", "list", "--json"]));
      runs.push(await user.run(["run", "--plan", "plan.json"]));
    }
  }
  const rows = cases.map(({ name, lock, lists, runs }) => {
    const { capabilities } = JSON.parse(lists[0].out);
    const more = (key) => median(runs, key) - median(cases[0].runs, key);
    return {
      name,
      valid: capabilities.filter(({ status }) => status === "valid").length,
      of: capabilities.length,
      "list, CPU s": median(lists, "cpuS"),
      "list, MB": median(lists, "peakMb"),
      "lock, MB": (statSync(lock, { throwIfNoEntry: false })?.size ?? 0) / 1e6,
      "run, s": median(runs, "wallS"),
      "more, s": more("wallS"),
      "more, CPU s": more("cpuS"),
    };
  });
  const rounded = (value) => (typeof value === "number" ? Number(value.toFixed(2)) : value);
  console.table(
    rows.map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key, rounded(value)]))),
  );
}
