import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { problemsOf, said } from "../../test/plan/support.ts";
import { parseDocument } from "./document.ts";
import { stringifyJson } from "./json.ts";

const yaml = "# é\nname: café\nnote: |\n  one\n  two\nlist:\n  - 1\n  - { a: true }\n";
const json = '// é\n{\n\t"name": "café", /* c */\n\t"note": "one\\ntwo\\n",\n\t"list": [1, { "a": true },],\n}\n';
const utf16 = (text: string): Buffer => Buffer.from(text, "utf16le");

describe.each([
  ["a.yaml", yaml, 8],
  ["a.json", json, 5],
  ["a.yaml", json, 5],
])("%s as people save it", (file, text, line) => {
  test.each<[string, Uint8Array | string]>([
    ["UTF-8", Buffer.from(text)],
    ["a BOM", Buffer.from(`\uFEFF${text}`)],
    ["a BOM in a string", `\uFEFF${text}`],
    ["CRLF", text.replaceAll("\n", "\r\n")],
    ["UTF-16LE", utf16(`\uFEFF${text}`)],
    ["UTF-16BE", utf16(`\uFEFF${text}`).swap16()],
  ])("%s", (_, source) => {
    const { value, locate } = parseDocument(source, file);
    expect(value).toEqual({ name: "café", note: "one\ntwo\n", list: [1, { a: true }] });
    expect(locate(["list", 1, "a"])).toMatchObject({ file, line });
    expect(locate(["list", 1, "absent", "too"]).line).toBe(line);
  });
});

test.each<[string, unknown]>([
  ["", null],
  ["# nothing\n", null],
  ["{ a: b }", { a: "b" }],
  ["---\na: 1\n---\n", { a: 1 }],
  ["a: no\nb: 2024-01-01\n1.0: x", { a: "no", b: "2024-01-01", "1.0": "x" }],
  ["[00123, 0, -0.5, +1, .5, 5., 0x1F, 0o17, 1e3, 1_000]", ["00123", 0, -0.5, 1, 0.5, 5, 31, 15, 1000, "1_000"]],
  ["a: &x { p: 1, q: 2 }\nb: { q: 3, <<: *x }", { a: { p: 1, q: 2 }, b: { p: 1, q: 3 } }],
  ["a: [b: 1]", { a: [{ b: 1 }] }],
  ['a: "!x"\nb: x != y\nc: |\n  !x\nd: x &&\n  !y', { a: "!x", b: "x != y", c: "!x\n", d: "x && !y" }],
  ["a: ${{ inputs.a }}", { a: "${{ inputs.a }}" }],
])("reads %j", (text, value) => {
  expect(parseDocument(text, "a.yaml").value).toEqual(value);
});

test.each([
  ["12345678901234567891", "12345678901234567891"],
  ["-9007199254740993", "-9007199254740993"],
  ["0.12345678901234567891", "0.12345678901234567891"],
  ["1e999", "1e999"],
  ["1.5e-400", "1.5e-400"],
  ["+12345678901234567891", "12345678901234567891"],
  ["-.12345678901234567891", "-0.12345678901234567891"],
  ["12345678901234567891.e2", "12345678901234567891e2"],
  ["0xFFFFFFFFFFFFFFFF", "18446744073709551615"],
  ["0o1777777777777777777777", "18446744073709551615"],
])("%s keeps its digits", (written, digits) => {
  expect(stringifyJson(parseDocument(`a: ${written}`, "a.yaml").value)).toBe(`{"a":${digits}}`);
  expect(stringifyJson(parseDocument(`[${digits}]`, "a.json").value)).toBe(`[${digits}]`);
});

test.each(["__proto__: { x: 1 }", '{"__proto__": {"x": 1}}'])("__proto__ is an ordinary key: %s", (text) => {
  expect(JSON.stringify(parseDocument(text, "a.yaml").value)).toBe('{"__proto__":{"x":1}}');
});

test.each<[string | Uint8Array, string, number, string]>([
  ["a: 1\nif: !x", "FILE_TAG", 2, '"!x"'],
  ["a: 1\nif: ! x", "FILE_TAG", 2, "lose its `!`"],
  ["a: !!str 1", "FILE_TAG", 1, "quotes"],
  ["a: { if: !has(x.y) }", "FILE_TAG", 1, "quotes"],
  ["a: 1\nb: 2\na: 3", "FILE_DUPLICATE_KEY", 3, "line 1"],
  ['{"a": 1,\n"a": 2}', "FILE_DUPLICATE_KEY", 2, "line 1"],
  ["x: 1\nwith: { a: ${{ inputs.a }} }", "FILE_SYNTAX", 2, "Put the whole value in quotes"],
  ["a: ${{ x ? 1 : 2 }}", "FILE_SYNTAX", 1, "Put the whole value in quotes"],
  ["a: {{ inputs.a }}", "FILE_SYNTAX", 1, "Put the whole value in quotes"],
  ["a:\n\tb: 1", "FILE_SYNTAX", 2, "spaces"],
  ['a: "C:\\Users"', "FILE_SYNTAX", 1, "backslash"],
  ["call: */send", "FILE_SYNTAX", 1, "pattern"],
  ["a: &a [*a]", "FILE_SYNTAX", 1, "alias"],
  ["a: 1\n---\nb: 2", "FILE_SYNTAX", 2, "second"],
  ["a: .inf", "FILE_NUMBER", 1, "finite"],
  [utf16("a: 1"), "FILE_ENCODING", 1, "byte-order mark"],
  [Buffer.from("a: 1\nb: caf\xe9", "latin1"), "FILE_ENCODING", 2, "UTF-8"],
])("refuses %j", (source, code, line, hint) => {
  const problems = problemsOf(() => parseDocument(source, "a.yaml"));
  expect(problems).toMatchObject([{ code, file: "a.yaml", line }]);
  expect(said(problems)).toContain(hint);
});

test("broken JSON is placed by line and column", () => {
  const problems = problemsOf(() => parseDocument('{"a": 1\n "b": 2}', "a.json"));
  expect(problems).toMatchObject([{ line: 2, column: 2, cause: "This is not valid JSON: comma expected." }]);
});

test("whatever JSON or YAML is printed reads back", () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value);
      expect(stringifyJson(parseDocument(text, "a.json").value)).toBe(text);
      expect(stringifyJson(parseDocument(stringify({ value }), "a.yaml").value)).toBe(`{"value":${text}}`);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("any input gives a value or a problem", () => {
  const pieces = [
    ..."{}[]:,-?&*!|>'\"#%@\n\t \\\x1f\x02",
    "a",
    "1",
    ": ",
    "- ",
    "\n  ",
    "&a ",
    "*a",
    "<<: ",
    "---\n",
    "${{",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(
      fc.oneof({ weight: 5, arbitrary: text }, fc.uint8Array()),
      fc.constantFrom("a.yaml", "a.json"),
      (source, file) => {
        for (const problem of problemsOf(() => parseDocument(source, file))) expect(problem.line).toBeGreaterThan(0);
      },
    ),
    { seed: 2, numRuns: 5000 },
  );
});
