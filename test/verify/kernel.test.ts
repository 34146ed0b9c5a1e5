import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { type Proof, shapeNamed, verifyFaultless, verifyKernel } from "../../src/verify/kernel.ts";
import { printedShapes, shapes } from "../../src/verify/shapes.ts";
import { seeded } from "../logic/random.ts";
import { monitoredWalk } from "./walk.ts";

describe("verify", () => {
  const script = fileURLToPath(new URL("covered-proof.mjs", import.meta.url));
  let proof: Required<Proof>;
  let untaken: string[];
  beforeAll(async () => {
    ({ proof, untaken } = JSON.parse((await promisify(execFile)(process.execPath, [script])).stdout));
  }, 900_000);

  test("all 42 properties and the contract hold, and every trigger fires", () => {
    const { holds, properties, contract, explored } = proof;
    expect([...properties, ...contract].filter(({ verdict }) => verdict !== "holds")).toEqual([]);
    expect([holds, properties.length]).toEqual([true, 42]);
    // A change here is a change of the kernel or of its world. If the moves changed, raise kernelVersion.
    expect(Object.fromEntries(explored.map(({ name, states }) => [name, states]))).toMatchInlineSnapshot(`
      {
        "adopted": 145,
        "after": 4794,
        "again": 5768,
        "ahead": 925,
        "any body": 131,
        "any call": 37006,
        "any each": 162,
        "any event": 380,
        "any gate": 5723,
        "any series": 165,
        "any timer": 206,
        "apart": 636,
        "approval": 814,
        "batches": 1971,
        "body": 3996,
        "both": 2715,
        "carried": 257,
        "chain": 1455,
        "circular": 7,
        "daily": 2841,
        "deadline": 1026,
        "distant": 2111,
        "dry-run": 382,
        "each": 7232,
        "fallback": 2734,
        "finished-meanwhile": 929,
        "fork": 6521,
        "given": 476,
        "idempotent": 1642,
        "items": 3546,
        "join": 5493,
        "key-undone": 342,
        "keyed": 1233,
        "later": 2675,
        "ledger": 995,
        "long": 386,
        "nested": 2504,
        "once": 8705,
        "optional": 2712,
        "order": 475,
        "pages": 775,
        "passed-over": 751,
        "phases": 1341,
        "polls": 1314,
        "queue": 4175,
        "read": 3628,
        "reasons": 1784,
        "reattach": 3455,
        "replan": 4665,
        "replans": 9374,
        "restored": 2269,
        "retried": 119,
        "rewrite": 2160,
        "rounds": 2214,
        "rule-added": 421,
        "scopes": 1141,
        "second-retried": 354,
        "skipped": 2577,
        "slot": 5986,
        "sub-plan": 1495,
        "taken-over": 1708,
        "timers": 148,
        "total": 2461,
        "totals": 433,
        "trust": 2480,
        "two-tools": 3210,
        "undo": 11903,
        "undone": 748,
        "write": 8379,
      }
    `);
  });

  test("takes every branch of the kernel, but for its assertions", () => {
    const assertion = /^[\w-]+\.ts: (default: unreachable\(\w+\);|throw new \w*Error\([^;]*\);|)$/;
    expect(untaken.filter((block) => !assertion.test(block))).toEqual([]);
    expect(untaken).toContain("step.ts: default: unreachable(event);");
  });
});

test("the observer, the world and the contract take no code from the kernel", () => {
  const files = new Set(
    ["observer", "monitor", "world", "choices", "contract/request", "contract/storage", "runs/truth"].map(
      (name) => new URL(`../../src/verify/${name}.ts`, import.meta.url).href,
    ),
  );
  for (const file of files)
    for (const [, path] of readFileSync(new URL(file), "utf8").matchAll(/^import (?!type )[^;]*? from "(\.[^"]+)";/gm))
      files.add(new URL(path, file).href);
  expect([...files].filter((file) => file.includes("/src/kernel/"))).toEqual([
    expect.stringMatching(/vocabulary\.ts$/),
  ]);
});

test("as printed, exactly four fail, and each has its story", () => {
  const { properties } = verifyKernel({ asPrinted: true, shapes: printedShapes });
  const stories = properties
    .filter(({ verdict }) => verdict === "violated")
    .map(({ id, counterexample }) => [id, counterexample.events.map(({ text }) => text).join(" ")]);
  expect(Object.fromEntries(stories)).toEqual({
    HP2: expect.stringMatching(/sends a request.*LLM.*responds: (declined|failed)/),
    HP3: expect.stringMatching(/resolves the user's intent.*LLM.*responds: (declined|failed)/),
    HP4: expect.stringMatching(/search is in ERROR.*pay is CANCELED.*responds: failed/),
    HP11: expect.stringMatching(/search is in ERROR.*pay is CANCELED.*responds: failed/),
  });
});

test("as printed, none fails in a world without faults", () => {
  const { holds, properties } = verifyFaultless();
  expect(holds).toBe(true);
  const printed = properties.filter(({ amended }) => amended === false);
  expect(printed.map(({ id, verdict }) => `${id} ${verdict}`)).toEqual([
    "HP2 holds",
    "HP3 holds",
    "HP4 holds",
    "HP11 holds",
  ]);
});

test("with a state limit nothing holds", () => {
  const { holds, properties, explored } = verifyKernel({ shapes: [shapeNamed("chain")], statesMax: 100 });
  expect(new Set(properties.map(({ verdict }) => verdict))).toEqual(new Set(["inconclusive"]));
  expect([holds, explored[0].partial]).toEqual([false, true]);
});

test.each(shapes)("the monitor raises no false alarm on runs of $name", (shape) => {
  for (let seed = 0; seed < 30; seed++) {
    const { verdicts, problems, state } = monitoredWalk(shape, seeded(seed));
    expect([state.kernel.phase, problems], `seed ${seed}`).toEqual(["responded", []]);
    expect(verdicts.filter(({ verdict }) => verdict === "violated" || verdict === "pending")).toEqual([]);
  }
});
