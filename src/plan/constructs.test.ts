import { expect, test } from "vitest";
import type { Capability } from "../common/capability.ts";
import { parseDocument } from "../common/document.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { checkCalls } from "./check.ts";
import { buildDag } from "./dag.ts";
import { readPlan } from "./format.ts";
import { inlinePlaybooks } from "./sub-plans.ts";
import type { Playbook } from "./types.ts";

function playbookOf(name: string, text: string): Playbook {
  const { value, locate } = parseDocument(Buffer.from(text), `${name}.yaml`);
  return { name, plan: readPlan(value, locate), locate };
}

const closed = (properties: Capability["inputSchema"]) => ({ type: "object", properties, additionalProperties: false });

const known: Record<string, Partial<Capability>> = {
  "erp/list": {
    effect: "read",
    inputSchema: closed({ cursor: {} }),
    outputSchema: closed({ next: {}, items: { type: "array", items: closed({ id: {} }) } }),
  },
  "bank/pay": { effect: "write", inputSchema: closed({ id: {} }), outputSchema: closed({ ref: {} }) },
};

function problemsOf(text: string, playbooks: Record<string, string> = {}): Problem[] {
  try {
    const others = Object.entries(playbooks).map(([name, its]) => playbookOf(name, its));
    const { plan, locate } = inlinePlaybooks(playbookOf("plan", text), others);
    const { dag, problems } = buildDag(plan, locate);
    const lookup = (id: string) => known[id] && ({ id, protocol: "mcp", ...known[id] } as Capability);
    return problems.length > 0
      ? problems
      : checkCalls(dag, { lookup, known: () => Object.keys(known), author: "user", locate });
  } catch (error) {
    if (error instanceof ProblemError) return error.problems;
    throw error;
  }
}

const open = "open: { call: erp/list, pages: { items: output.items, next: { cursor: output.next } } }";
const hire = "inputs: { name: { type: string } }\nsteps:\n  a: { call: host/value }";

test.each([
  ["a: { call: bank/pay, steps: { b: { call: bank/pay } } }", "PLAN_INVALID", "both call and steps"],
  ["a: { steps: {} }", "PLAN_INVALID", "no steps in it"],
  ["a: { steps: { b: { cal: bank/pay } } }", "PLAN_UNKNOWN_KEY", 'Did you mean "call"?'],
  ["a: { playbook: hire, retries: 2 }", "PLAN_INVALID", "only a step with call"],
  ["a: { call: bank/pay, label: item }", "PLAN_INVALID", "label but no each"],
  ["a: { call: erp/list, until: 'true', every: 1s, timeout: 9d }", "PLAN_INVALID", "more than 100000 times"],
  ["a: { call: host/sleep, until: tomorrow }", "PLAN_INVALID", "with: { until"],
  ["a: { call: host/sleep, with: { for: 2 days } }", "PLAN_ARGUMENTS", "is not a duration"],
  ["a: { call: host/sleep, with: { until: '2030-02-30T09:00:00Z' } }", "PLAN_ARGUMENTS", "is not a timestamp"],
  ["a: { call: host/event, with: { name: n, key: k }, expect: output.signed }", "PLAN_INVALID", "host/value"],
  ["a: { call: host/event, with: { name: signed } }", "PLAN_MISSING_ARGUMENT", "key"],
  ["a: { call: bank/pay, until: 'true' }", "PLAN_SERIES", "not a read"],
  ["a: { call: erp/list, pages: true }", "PLAN_SERIES", "Link header"],
  ["a: { call: erp/list, pages: { next: { curser: output.next } } }", "PLAN_SERIES", 'Did you mean "cursor"?'],
  ["a: { call: erp/list, pages: { next: { cursor: output.nxt } } }", "PLAN_UNKNOWN_FIELD", '"nxt"'],
  ["a: { call: erp/list, undo: { call: bank/pay } }", "PLAN_UNDO", "nothing to take back"],
  ["a: { call: bank/pay, undo: { call: bank/refund } }", "PLAN_UNKNOWN_CAPABILITY", "bank/refund"],
  ["a: { call: bank/pay, undo: { call: bank/pay, with: { id: '${{ output.id }}' } } }", "PLAN_UNKNOWN_FIELD", '"id"'],
  [
    "a: { each: steps.open.output, steps: { b: { call: bank/pay, with: { id: '${{ item.di }}' } } } }",
    "PLAN_UNKNOWN_FIELD",
    'step "a/b"',
  ],
  ["a: { steps: { b: { call: bank/pay, with: { id: '${{ item }}' } } } }", "PLAN_EXPRESSION", "item"],
  ["a: { steps: { b: { call: bank/pay, needs: [a] } } }", "PLAN_CYCLE", "a -> a"],
  ["a: { steps: { b: { call: bank/pay } }, if: steps.b.output.ref == 1 }", "PLAN_UNKNOWN_STEP", 'within "a"'],
  ["a: { playbook: hier }", "PLAYBOOK_UNKNOWN", 'Did you mean "hire"?'],
  ["a: { playbook: hire }", "PLAN_MISSING_ARGUMENT", 'needs the input "name"'],
  ["a: { playbook: hire, with: { name: Ada, age: 3 } }", "INPUT_UNKNOWN", "age"],
])("%s is refused at its line", (step, code, words) => {
  const problems = problemsOf(`steps:\n  ${open}\n  ${step}`, { hire });
  expect(problems).toMatchObject([{ code, file: "plan.yaml", line: 3 }]);
  expect(`${problems[0]?.cause} ${problems[0]?.remedy}`).toContain(words);
});

test("a mistake in a sub-plan is shown in its own file", () => {
  const problems = problemsOf("steps:\n  a: { playbook: outer }", {
    outer: "steps:\n  b: { steps: { c: { playbook: inner } } }",
    inner: "steps:\n  ok: { call: bank/pay }\n  d: { call: bank/pya }",
  });
  expect(problems).toMatchObject([{ step: "a/b/c/d", file: "inner.yaml", line: 3 }]);
});

test("a step waits for the outer steps that its body needs, follows or reads", () => {
  const body =
    "{ x: { call: bank/pay, needs: [a] }, y: { call: bank/pay, after: [b], if: 'steps.b.state == steps.c.state' }, a2: { call: bank/pay } }";
  const outer = ["a", "b", "c", "d"].map((id) => `  ${id}: { call: erp/list }\n`).join("");
  const { plan } = playbookOf("plan", `steps:\n${outer}  all: { steps: ${body}, output: '\${{ steps.d.output }}' }`);
  expect(buildDag(plan).dag.nodes[4]).toMatchObject({ needs: [0, 2, 3], after: [1] });
});

test.each([
  ["deep", 11, 1, "PLAN_TOO_DEEP"],
  ["large", 8, 30, "PLAN_TOO_LARGE"],
])("playbooks that would make too %s a plan are refused before it is built", (_, levels, width, code) => {
  const calling = (level: number) =>
    `steps:\n${Array.from({ length: width }, (_, at) => `  s${at}: { playbook: p${level} }`).join("\n")}`;
  const playbooks = Object.fromEntries(Array.from({ length: levels }, (_, level) => [`p${level}`, calling(level + 1)]));
  expect(problemsOf(calling(0), { ...playbooks, [`p${levels}`]: "steps: { a: { call: bank/pay } }" })).toMatchObject([
    { code },
  ]);
});

test("a plan with its sub-plans in place reads back as itself", () => {
  const { plan } = inlinePlaybooks(playbookOf("plan", "steps: { a: { playbook: hire, with: { name: Ada } } }"), [
    playbookOf("hire", hire),
  ]);
  expect(inlinePlaybooks({ plan: readPlan(plan) }, []).plan).toEqual(plan);
});
