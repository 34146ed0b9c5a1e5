import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ProblemError } from "../../src/common/problem.ts";
import { readRecords } from "../../src/inspect/traces/records.ts";
import { traceLimits } from "../../src/limits/traces.ts";
import { audit, flatten, request, type Spec, saved, timeout, tool } from "./support.ts";
import { otlp, otlpLines, writers } from "./writers.ts";

const pay = { to: 'Zoë \\ "x" // 😀', amount: 50 };
const spans = flatten(request(tool("transfer", [1, 30], pay, timeout), tool("transfer", [31, 40], pay)));
const [document, lines] = [otlp(spans), otlpLines(spans)];
const refusal = (content: string | Uint8Array) =>
  audit(content).then(
    () => [],
    (error) => error.problems,
  );

test.each([
  ["a BOM", `\uFEFF${document}`],
  ["CRLF", lines.replaceAll("\n", "\r\n")],
  ["UTF-16", Buffer.from(`\uFEFF${lines}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\uFEFF${document}`, "utf16le").swap16()],
  ["gzip", gzipSync(lines)],
  [
    "comments and trailing commas",
    `/* exported\n{ today */\n// twice\n${document.replace(/\n( *[}\]])/g, ", // end\n$1")}`,
  ],
  ["no indentation", document.replace(/^ +/gm, "")],
  ["blank lines and a banner", `Collector started\n\n${lines.replaceAll("\n", "\n\n")}`],
  ["records with nothing between them", lines.replaceAll("\n", "")],
  ["Python's NaN", lines.replaceAll('"status"', '"score":NaN,"low":-Infinity,"status"')],
  ["codes as text", lines.replaceAll('"code":2', '"code":"2"')],
  ["each span twice", lines + lines],
  ["the spans in reverse", otlpLines(spans.toReversed())],
  [
    "each span also as it starts",
    otlpLines([...spans.map((span) => ({ ...span, end: undefined, error: undefined })), ...spans]),
  ],
])("%s reads like the clean file", async (_, content) => {
  const { faults, problems, read } = await audit(content);
  expect([faults, problems, read.spans, read.calls]).toEqual([["X1 violated"], [], 3, 2]);
});

test.each(Object.entries(writers))("%s keeps ids and times past 2^53", async (_, write) => {
  const [event] = (await audit(write(spans))).of("X1").counterexample.events;
  expect(event).toMatchObject({
    trace: `8${"0".repeat(31)}`,
    spans: ["fedcba9876543202"],
    startNs: "1790000000001001000",
  });
});

test("a last line that is cut off anywhere loses only itself", async () => {
  const last = otlpLines(flatten(tool("balance", [50, 60], pay)));
  for (let length = 1; length < last.length - 1; length += 23) {
    for (const ending of ["", "\n"]) {
      const { faults, problems } = await audit(lines + last.slice(0, length) + ending);
      expect([faults, problems]).toMatchObject([["X1 violated"], [{ code: "TRACE_CUT_OFF", line: 4 }]]);
    }
  }
  const archive = gzipSync(lines + last, { level: 0 });
  expect((await audit(archive.subarray(0, -40))).problems).toMatchObject([{ code: "TRACE_CUT_OFF", line: 4 }]);
});

test("past a line that is cut off in the middle of the file, nothing holds for sure", async () => {
  const [first, ...rest] = lines.split("\n");
  for (let length = 3; length < first.length; length += 17) {
    const report = await audit([first, first.slice(0, length), ...rest].join("\n"));
    expect([report.faults, report.problems]).toMatchObject([["X1 violated"], [{ code: "TRACE_DAMAGED", line: 2 }]]);
    expect(report.of("HP5").verdict).toBe("unobservable");
  }
});

test("a forerunner that may be in the lost part is not reported as missing for sure", async () => {
  const policy = [{ call: "bank/transfer", precededBy: "advisor/risk" }];
  const [late, early] = [
    otlpLines(flatten(tool("transfer", [10, 19]))),
    otlpLines(flatten([], tool("balance", [1, 2]))),
  ];
  expect((await audit(`${early}${late}{"resou`, { policy })).faults).toEqual(["rule 1 violated"]);
  expect((await audit(`${late}${early}{"resou`, { policy })).faults).toEqual(["rule 1 possible"]);
  expect((await audit(`${early}{"resou\n${late}`, { policy })).faults).toEqual(["rule 1 possible"]);
});

test.each([
  ["nothing", ""],
  ["words", "Dear reader,\nhello.\n"],
  ["other JSON", '{"nodes":[{"id":"1","type":"start","status":"completed"}]}'],
  ["MCP's JSON-RPC", '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n{"jsonrpc":"2.0","id":1,"result":{}}'],
  ["bytes", Buffer.from([0x0a, 0xff, 0x00, 0x12, 0x80])],
])("a file of %s is refused, with the kinds that are read", async (_, content) => {
  const [{ code, remedy }] = await refusal(content);
  expect(code).toBe("TRACE_UNKNOWN");
  expect(remedy).toMatch(/OTLP.*Jaeger.*Tempo.*Langfuse.*SDK.*A2A.*journal/);
});

test("a single document that is not valid JSON is refused at its line", async () => {
  const line = document.split("\n").findIndex((text) => text.includes('"kind"')) + 1;
  expect((await refusal(document.replace('"kind":', '"kind"')))[0]).toMatchObject({ code: "TRACE_DAMAGED", line });
  expect((await refusal(document.slice(0, 500)))[0]).toMatchObject({ code: "TRACE_CUT_OFF" });
});

test("nesting past the limit is refused", async () => {
  expect(await refusal(`{"a":${"[".repeat(100_000)}`)).toMatchObject([{ code: "TRACE_TOO_LARGE", line: 1 }]);
});

test("parents that form a loop, and a chain of 12,000 spans, are judged", async () => {
  const [one, other] = flatten([tool("transfer", [1, 2], pay), tool("transfer", [1, 2], pay)]);
  expect(
    (
      await audit(
        otlp([
          { ...one, parent: other.id },
          { ...other, parent: one.id },
        ]),
      )
    ).read.calls,
  ).toBe(1);
  const chain = flatten(Array.from({ length: 12_000 }, (): Spec => ({ name: "step", at: [1, 2] })));
  const open = { ...one, id: 5n, parent: chain.at(-1).id, end: undefined };
  const [root] = flatten(request());
  const linked = chain.map((span, index) => (index === 0 ? root : { ...span, parent: span.id - 1n }));
  expect((await audit(otlpLines([open, ...linked.reverse()]))).faults).toEqual(["HP5 violated"]);
});

test("findings past the limit are counted", async () => {
  const { properties } = await audit(
    otlpLines(flatten(request(...Array.from({ length: 50 }, () => tool("balance", [1, null]))))),
  );
  const found = properties.filter(({ id }) => id === "HP5");
  expect(found).toHaveLength(traceLimits.findings);
  expect(found[0].explanation).toContain("30 more findings");
});

test("any records are read as JSON.parse reads them, wherever the file's chunks end", async () => {
  const record = fc
    .record({ value: fc.jsonValue({ maxDepth: 3, stringUnit: "grapheme" }) })
    .map((value) => JSON.stringify(value))
    .filter((text) => !/\d{16}[,\]}]/.test(text));
  await fc.assert(
    fc.asyncProperty(
      fc.array(record, { maxLength: 6 }),
      fc.nat(60),
      fc.constantFrom(0, 1),
      fc.boolean(),
      async (texts, shift, indent, isArray) => {
        const values = texts.map((text) => JSON.parse(text));
        const text = isArray
          ? JSON.stringify(values, null, indent)
          : values.map((value) => JSON.stringify(value, null, indent)).join("\n");
        const read: unknown[] = [];
        const other = (line: number) => read.push(`line ${line}`);
        await readRecords(saved(" ".repeat(traceLimits.chunkBytes - shift) + text), {
          record: (value) => read.push(value),
          damage: other,
          noise: other,
        });
        expect(read).toEqual(values);
      },
    ),
    { seed: 7, numRuns: 100 },
  );
});

test("a field of any type, anywhere, gives a report or a refusal", async () => {
  const odd = [
    "null",
    "[]",
    "{}",
    '""',
    "-1",
    "1e400",
    "true",
    '"__proto__"',
    "[null]",
    "99999999999999999999999999",
    "0.5",
  ];
  const texts = Object.values(writers).map((write) => write(spans));
  const policy = [{ call: "*", total: { of: "args.amount", atMost: 1, per: "day" as const } }];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...texts), fc.nat(), fc.constantFrom(...odd), async (text, place, value) => {
      const keys = [...text.matchAll(/(?<!\\)"[\w.]+":/g)];
      const { index, 0: key } = keys[place % keys.length];
      const changed = `${text.slice(0, index)}${key}${value},"was":${text.slice(index + key.length)}`;
      const result = await audit(changed, { policy }).catch((error) => error);
      expect(result instanceof ProblemError || result.properties?.length > 39, String(result.stack)).toBe(true);
    }),
    { seed: 7, numRuns: 200 },
  );
});

test("a rule reads every digit of a long number, and a total counts it", async () => {
  const args = {
    attributes: { "gen_ai.tool.call.arguments": '{"to":9007199254740993,"amount":18446744073709551615}' },
  };
  const policy = [
    { name: "payee", call: "*", require: "args.to == 9007199254740992" },
    { name: "limit", call: "*", total: { of: "args.amount", atMost: 1000 } },
  ];
  const { of } = await audit(otlp(flatten(request(tool("transfer", [1, 30], undefined, args)))), { policy });
  expect([of("payee").verdict, of("limit").verdict]).toEqual(["violated", "violated"]);
});
