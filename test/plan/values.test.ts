// What the gate sends, what it accepts, and what a plan gives as its output.
import { describe, expect, test } from "vitest";
import { attachmentOf } from "../../src/common/file.ts";
import { type Json, type JsonObject, parseJson, stringifyJson } from "../../src/common/json.ts";
import { checkCalls } from "../../src/plan/check.ts";
import { buildDag } from "../../src/plan/dag.ts";
import { bindInputs } from "../../src/plan/inputs.ts";
import type { CallResult, Rule, StepResult } from "../../src/plan/types.ts";
import { createEvaluator } from "../../src/policy/evaluator.ts";
import { capability, completed, gate, planOf, requestOf, said, scopeOf } from "./support.ts";

const text = { type: "string" };
const object = (properties: JsonObject, more: JsonObject = {}): JsonObject => ({ type: "object", properties, ...more });
const taking = (inputSchema: JsonObject) => ({ capability: capability("bank/transfer", { inputSchema }) });
const long = "12345678901234567890123";

function check(source: string, inputSchema: JsonObject = { type: "object" }): string {
  const { dag, problems } = buildDag(planOf(source).plan);
  const lookup = (id: string) => capability(id, { inputSchema });
  return said([...problems, ...checkCalls(dag, { lookup, known: () => [], author: "user" })]);
}

describe("arguments", () => {
  test("a null is left out only where it is neither required nor allowed", () => {
    const row = object({ a: text, b: { ...text, nullable: true }, c: { anyOf: [text, { type: "null" }] } });
    const schema = object({ a: text, rows: { items: { $ref: "#/$defs/row" } }, must: text }, { $defs: { row } });
    const given = { a: null, free: null, rows: [{ a: null, b: null, c: null }] };
    const { args, origins } = gate([], given, taking(schema));
    expect([args, Object.keys(origins ?? {})]).toEqual([
      { free: null, rows: [{ b: null, c: null }] },
      ["free", "rows"],
    ]);
    expect(gate([], { must: null }, taking({ ...schema, required: ["must"] })).problem?.cause).toContain(
      '"must" must be string',
    );
  });

  test("a long account number needs no quotes, and other text that looks like a number does", () => {
    const schema = object({ to: text, n: { type: "integer" } });
    const sent = gate(
      [{ call: "bank/*", require: `args.to == '${long}'` }],
      parseJson(`{"to":${long},"n":${long}}`) as JsonObject,
      taking(schema),
    );
    expect([sent.evaluation.kind, stringifyJson(sent.args)]).toEqual(["ready", `{"to":"${long}","n":${long}}`]);
    const checkWith = (to: string): string => check(`steps: { a: { call: x/y, with: { to: ${to} } } }`, schema);
    expect(checkWith(long)).toBe("");
    for (const written of ["1.10", `+${long}`, `0x${long}`]) expect(checkWith(written)).toContain("needs quotes");
    const { plan } = planOf(`inputs: { to: { type: string, default: ${long} } }\nsteps: { a: { call: x/y } }`);
    expect(bindInputs(plan, {}, "user").inputs.to?.value).toBe(long);
  });

  test("rules and totals see every digit", () => {
    const rules: Rule[] = [
      { call: "bank/*", require: "args.n <= 9007199254740992", total: { of: "args.n", atMost: 5 } },
    ];
    const pay = (n: string) => gate(rules, { n: parseJson(n) });
    expect(pay("9007199254740993").problem?.code).toBe("POLICY_REQUIRE");
    expect(stringifyJson(pay("1.00000000000000000001").evaluation)).toContain('"amount":1.00000000000000000001');
    expect(pay("1e-900").problem?.code).toBe("POLICY_ERROR");
  });

  test("index pairs two lists and adds no origin, but an item or a sum that selects does", () => {
    const item = { value: { at: 0 }, origins: ["web/fetch"], index: 0 };
    const scope = scopeOf({ v: completed([{ iban: "DE1" }], "erp/vendor") }, { item });
    const rules = [{ call: "bank/*", origin: { to: ["erp/vendor"] } }];
    const kinds = ["index", "item.at", "index * 2"].map(
      (key) => gate(rules, { to: `\${{ steps.v.output[${key}].iban }}` }, { scope }).evaluation.kind,
    );
    expect(kinds).toEqual(["ready", "refused", "refused"]);
    expect(gate(rules, { to: "${{ ['DE2'][index] }}" }, { scope }).evaluation.kind).toBe("refused");
  });
});

describe("files and replies", () => {
  const { file } = attachmentOf(Buffer.from([0, 255]), { name: "a.pdf" });
  const got = { ...completed(file), files: [file], http: { status: 201, headers: { location: "/a/7" } } };
  const scope = scopeOf({ get: got }, { hasFile: (hash) => hash === file.hash });
  const it = "${{ steps.get.output }}";

  test("a file fits where text or a block of content is taken, and the other arguments are still checked", () => {
    const schema = object({
      a: { ...text, pattern: "^x$" },
      b: object({ data: text, mimeType: text }, { required: ["data"] }),
      n: { type: "number" },
    });
    expect(gate([], { a: it, b: it }, { scope, ...taking(schema) }).args).toEqual({ a: file, b: file });
    for (const args of [{ n: it }, { a: it, n: "1" }, { a: { ...file, hash: "other" } }] as JsonObject[])
      expect(gate([], args, { scope, ...taking(schema) }).problem?.code).toBe("ARGUMENTS_INVALID");
  });

  test("its description is never sent in its place", () => {
    expect(gate([], { a: `See ${it}` }, { scope }).problem?.cause).toContain("cannot stand inside text");
    const request = requestOf({ call: "host/generate", with: { text: it, instructions: "Sum up" } }, { scope });
    expect(createEvaluator([]).gate(request).problem?.remedy).toContain("turn the file into text");
  });

  test("files and http reach expressions, and their fields are checked before the run", () => {
    const output = createEvaluator([]).output(
      "${{ steps.get.files[0].name }} ${{ steps.get.http.headers.location }}",
      scope,
    );
    expect(output).toEqual({ ok: true, value: "a.pdf /a/7" });
    const reading = (field: string) =>
      check(`steps: { a: { call: x/y, expect: http.status < 300 } }\noutput: \${{ steps.a.${field} }}`);
    expect(reading("http.headers.etag")).toBe("");
    expect(reading("files[0].nme")).toContain('Did you mean "name"?');
    expect(reading("http.headers.ETag")).toContain('Write "etag"');
  });
});

describe("results", () => {
  const accept = (more: object, result: CallResult, rest = "") => {
    const { plan } = planOf(`steps:\n  pay: { call: bank/transfer }\n${rest}`);
    return createEvaluator([]).accept(
      requestOf({}, { capability: capability("bank/transfer", more), plan }),
      {},
      result,
    );
  };

  test("failedIf makes a refusal only when it is true", () => {
    const codes = [{ ok: false }, { ok: true }, {}].map((output) =>
      accept({ failedIf: "!output.ok" }, { output: output as Json, text: "no_channel" }),
    );
    expect(codes.map((problem) => problem?.code)).toEqual(["CALL_REFUSED", undefined, "EXPRESSION_FAILED"]);
    expect(codes[0]?.cause).toContain("no_channel");
  });

  const user = object({ login: text, avatar: text });
  const outputSchema = object(
    {
      at: { format: "date-time" },
      user: { anyOf: [{ type: "null" }, user] },
      rows: { items: object({ id: text, n: text }) },
    },
    { required: ["url"] },
  );
  const output = { at: "noon", user: { login: "ann", avatar: 1 }, rows: [{ id: "a", n: 1 }] };
  const each = (field: string) =>
    `  b: { call: x/y, each: steps.pay.output.rows, with: { a: "\${{ item${field} }}" } }`;

  test.each([
    ["", undefined],
    ["output: ${{ steps.pay.output.at + steps.pay.output.user.login + steps.pay.text }}", undefined],
    ["output: ${{ size(steps.pay.output.rows.map(r, r.id)) }}", undefined],
    [each(".id"), undefined],
    [each(".n"), '"rows.0.n" must be string'],
    [each(""), '"rows.0.n" must be string'],
    ["output: ${{ steps.pay.output.user }}", '"user.avatar" must be string'],
    ["output: ${{ steps.pay.output.url }}", '"url" is missing'],
    ["output: ${{ steps.pay }}", '"url" is missing'],
  ])("a result is held to its schema where the plan reads it: %s", (rest, words) => {
    const problem = accept({ outputSchema }, { output, text: "" }, rest);
    expect(problem?.cause).toEqual(words && expect.stringContaining(words));
  });
});

describe("conditions", () => {
  const arms = (a: string, b: string, join: string): string =>
    check(
      `inputs: { x: {} }\nsteps:\n  a: { call: x/y, if: "${a}" }\n  a2: { call: x/y, needs: [a] }\n  b: { call: x/y, if: "${b}" }\n  join: { call: x/y, ${join} }`,
    );
  const either = 'with: { v: "${{ inputs.x ? steps.a.output : steps.b.output }}" }';

  test.each([
    ["inputs.x", "!inputs.x", "needs: [a, b]"],
    ["inputs.x > 5", "5 >= inputs.x", "needs: [a2, b]"],
    ["inputs.x > 5 && true", "inputs.x < 3", "needs: [a, b]"],
    ["inputs.x == 'a'", "inputs.x == 'b'", "needs: [a, b]"],
    ["inputs.x.p && inputs.x.q", "!(inputs.x.p && inputs.x.q)", "needs: [a, b]"],
    ["inputs.x.p || inputs.x.n > 5", "!inputs.x.p && inputs.x.n < 3", "needs: [a2, b]"],
    ["inputs.x in ['a', 'b']", "inputs.x in ['c', 'd']", "needs: [a, b]"],
    ["!(inputs.x in ['a', 'b'])", "inputs.x == 'b'", "needs: [a, b]"],
    ["inputs.x.p", "inputs.x.q", either],
  ])("a step that needs both %s and %s is refused", (a, b, join) => {
    expect(arms(a, b, join)).toMatch(/^PLAN_BOTH_ARMS.*after: \[a2?, b\]/);
  });

  test.each([
    ["inputs.x", "!inputs.x", `after: [a, b], ${either}`],
    ["inputs.x > 5", "inputs.x < 7", "needs: [a, b]"],
    ["inputs.x.p || inputs.x.q", "!inputs.x.p", "needs: [a, b]"],
    ["inputs.x in ['a', 'b']", "inputs.x in ['b', 'c']", "needs: [a, b]"],
    ["inputs.x.p", "inputs.x.p", either],
  ])("%s and %s may be joined with %s", (a, b, join) => expect(arms(a, b, join)).toBe(""));

  test("an output that reads into a skipped step is null, and any other fault is an error", () => {
    const skipped: StepResult = {
      state: "CANCELED",
      effect: "none",
      text: null,
      output: null,
      origins: [],
      skipped: true,
    };
    const scope = scopeOf({ no: skipped, yes: completed({ n: 1, none: null }), broke: { ...skipped, skipped: false } });
    const { output } = createEvaluator([]);
    const template = {
      a: "${{ steps.no.output.id }}",
      b: "Paid ${{ steps.no.output + 1 }}",
      c: "${{ steps.yes.output.n }}",
    };
    expect(output(template, scope)).toEqual({ ok: true, value: { a: null, b: null, c: 1 } });
    for (const source of [
      "true ? steps.yes.output.none.x : steps.no.output",
      "steps.no.output == null ? steps.yes.output.m : 0",
      "steps.broke.output.id",
    ])
      expect(output(`\${{ ${source} }}`, scope).ok).toBe(false);
  });
});
