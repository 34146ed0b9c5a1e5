import { Environment } from "@marcbachmann/cel-js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { completed, said, scopeOf } from "../../../test/plan/support.ts";
import { type Json, parseJson, stringifyJson } from "../../common/json.ts";
import { createEvaluator, holds } from "../../policy/evaluator.ts";
import { evaluate } from "./interpret.ts";
import { parseExpression } from "./parse.ts";
import { Meter, toJson } from "./values.ts";

const data =
  parseJson(`{ "id": 9007199254740993, "fine": 0.12345678901234567891, "safe": 9007199254740991, "seven": 7, "two": 2, "none": null, "mixed": [1, "a", null], "trap": "\${{ run.id }}",
  "odd": { "constructor": 1, "__proto__": 2 }, "rows": [{ "n": 1, "s": "a" }, { "n": 2.5, "s": "b" }] }`);
const scope = scopeOf({ d: completed(data), "r1.find": completed("old") });
const fill = (template: string) => createEvaluator([]).output(template.replaceAll("D.", "steps.d.output."), scope);

test.each<[string, Json]>([
  ["D.seven / D.two", 3.5],
  ["D.seven / 2", 3.5],
  ["7 / 2", 3],
  ["[D.seven + 1, 2 * 1.5, D.seven % 2, -D.two, size(D.rows) - 0.5]", [8, 3, 1, -2, 1.5]],
  [
    "[D.two == 2, 1 == 1.0, 2 < 2.5, D.two in [1, 2], 1 in D.mixed, [1] == [1.0]]",
    [true, true, true, true, true, true],
  ],
  ["[D.none == null, D.two == 'a', D.rows != null, 'n' in D.rows[0]]", [true, false, true, true]],
  ["{'a': 1, 'b': {'c': [true, 'x']}}", { a: 1, b: { c: [true, "x"] } }],
  ["D.two > 1 ? 'many' : null", "many"],
  ["D.mixed + D.rows.map(r, r.n)", [1, "a", null, 1, 2.5]],
  ["D.mixed[D.two - 1]", "a"],
  ["[D.?gone.orValue(0), D.?gone.deep.orValue(1), D.none.?x.hasValue(), D.?two, D.?gone]", [0, 1, false, 2, null]],
  ["[has(D.rows[0].n), has(D.gone), has(D.none.x), has(D.rows[0].toString)]", [true, false, false, false]],
  ["[D.odd.constructor, D.odd['__proto__'], size(D.odd), {'constructor': 3}.constructor]", [1, 2, 2, 3]],
  ["[round(2.5), round(-2.5), round(1.005, 2), round(7), round(1250, -2), round(-0.1)]", [3, -3, 1.01, 7, 1300, 0]],
  ["[json('{\"a\": 1}').a, json(D.rows[0])]", [1, '{"n":1,"s":"a"}']],
  ["[sum(D.rows.map(r, r.n)), min(1, 0.5), max([1, 3]), abs(-2), floor(1.5), ceil(1.5)]", [3.5, 0.5, 3, 2, 1, 2]],
  ["' a,b '.trim().split(',').map(s, s.upperAscii()).join('-').replace('-', '$&')", "A$&B"],
  [
    "['abc'.substring(D.two), 'a,b,c'.split(',', 2), 'abc'.matches('^a'), string(D.two), int('3')]",
    ["c", ["a", "b,c"], true, "2", 3],
  ],
  ["[D.rows.filter(r, r.n > 1)[0].s, D.rows.map(r, r.n > 1, r.s), D.rows.exists_one(r, r.n == 1)]", ["b", ["b"], true]],
  ["[D.gone || true, D.gone && false, D.mixed.exists(x, x > 0)]", [true, false, true]],
  ["cel.bind(steps, 2, steps * steps)", 4],
  ["[type(D.two) == double, type(D.odd) == map, type('') == int]", [true, true, false]],
  ["timestamp('2024-01-31T00:00:00Z') + duration('24h')", "2024-02-01T00:00:00.000Z"],
  ["[run.id, earlier.r1.find.output, steps['d'].state]", ["run-1", "old", "COMPLETED"]],
  [`'}}' + "}}" + '\\'}}' + '\${{'`, "}}}}'}}${{"],
  ["[timestamp(0).getHours('-02:30'), {2u: 'a'}[2], [7][0u], string(b'ÿ'), b'a' < b'b']", [21, "a", 7, "ÿ", true]],
  ["D.trap", "${{ run.id }}"],
  [
    "[[10, 9, 2.5].sort(), ['b', 'B', 'a'].sort(), [].sort(), [2u, 1u].sort()]",
    [[2.5, 9, 10], ["B", "a", "b"], [], [1, 2]],
  ],
  [
    "[D.rows.sortBy(r, -r.n).map(r, r.s), ['bb', 'a', 'aa'].sortBy(s, size(s))]",
    [
      ["b", "a"],
      ["a", "bb", "aa"],
    ],
  ],
  ["['2026-01-01T09:00:00+09:00', '2026-01-01T01:00:00Z'].sortBy(t, timestamp(t))[1]", "2026-01-01T01:00:00Z"],
  [
    "[2, D.two, 2u, '2', null, 'null', {'a': 1, 'b': 2}, {'b': 2.0, 'a': 1}, [2], [2]].distinct()",
    [2, "2", null, "null", { a: 1, b: 2 }, [2]],
  ],
  ["[[1, [2, [3]], []].flatten(), [1, [2, [3]]].flatten(2), [[1]].flatten(0)]", [[1, 2, [3]], [1, 2, 3], [[1]]]],
  ["[lists.range(3), range(D.two), range(0), range(5).reverse().slice(1, 3)]", [[0, 1, 2], [0, 1], [], [3, 2]]],
  [
    "[run.started, (run.started - duration('30d')).day(), run.started.day('Pacific/Auckland')]",
    ["2026-03-28T12:00:00.000Z", "2026-02-26", "2026-03-29"],
  ],
  ["[date('2026-03-01') < run.started, duration('-1d12h') == duration('-36h')]", [true, true]],
  [
    "[date('2026-07-01', 'Europe/Berlin'), date(run.started, '-05:00')].map(t, string(t))",
    ["2026-06-30T22:00:00Z", "2026-03-28T05:00:00Z"],
  ],
  ["[1, 13, -2].map(n, date('2023-01-31').addMonths(n).day())", ["2023-02-28", "2024-02-29", "2022-11-30"]],
  [
    "[run.started.addDays(1, 'Europe/Berlin') - run.started, run.started.addDays(1) - run.started]",
    ["82800s", "86400s"],
  ],
  // Berlin's clocks skip 02:30 on 29 March, and show it twice on 25 October.
  [
    "['2026-03-28T02:30:00+01:00', '2026-10-24T02:30:00+02:00'].map(t, string(timestamp(t).addDays(1, 'Europe/Berlin')))",
    ["2026-03-29T01:30:00Z", "2026-10-25T00:30:00Z"],
  ],
  ["[run.started.getHours('Europe/Berlin'), run.started.getDayOfWeek('Pacific/Auckland')]", [13, 0]],
])("%s", (source, value) => {
  expect(fill(`\${{${source}}}`)).toEqual({ ok: true, value });
});

test.each([
  [
    "[D.id, 9007199254740993, 0.12345678901234567891, -D.id]",
    "[9007199254740993,9007199254740993,0.12345678901234567891,-9007199254740993]",
  ],
  [
    "[D.id == 9007199254740993, D.id == 9007199254740992, D.id > 9007199254740992.0, D.id == 9007199254740993u]",
    "[true,false,true,true]",
  ],
  ["[D.id in [9007199254740992], D.id in {D.id: 1}, {'9007199254740993': 1}[D.id]]", "[false,true,1]"],
  [
    "[D.id + 1, D.id * 10, D.id / 2, D.id % 10, D.safe + D.two]",
    "[9007199254740994,90071992547409930,4503599627370496.5,3,9007199254740993]",
  ],
  [
    "[string(D.id), int(D.id) / 10, int('9007199254740993'), uint(D.id), json(D.fine)]",
    '["9007199254740993",900719925474099,9007199254740993,9007199254740993,"0.12345678901234567891"]',
  ],
  [
    "[sum([D.id, 2]), max(D.id, D.id - 1), abs(-D.id), floor(D.id), ceil(D.fine)]",
    "[9007199254740995,9007199254740993,9007199254740993,9007199254740993,1]",
  ],
  [
    "[round(D.fine, 15), round(D.id, -1), type(D.id) == double, string(1e-7)]",
    '[0.123456789012346,9007199254740990,true,"0.0000001"]',
  ],
  [
    "[D.id + 1, D.id, 9007199254740993, D.id - 1, 9007199254740992.0].distinct().sort()",
    "[9007199254740992,9007199254740993,9007199254740994]",
  ],
  ["string(timestamp('2026-01-02T03:04:05.123456+01:30'))", '"2026-01-02T01:34:05.123456Z"'],
  ["timestamp('2026-01-02T03:04:05.000001Z') > timestamp('2026-01-02T03:04:05Z')", "true"],
  ["timestamp('2026-01-02T03:04:05Z') - timestamp('2026-01-02T03:04:06.500001Z')", '"-1.500001s"'],
  ["[timestamp(0) + duration('-1.5s'), int(timestamp('1970-01-01t00:01:00z'))]", '["1969-12-31T23:59:58.500Z",60]'],
  [`['${"a".repeat(50)}!'.matches('^(a+)+$'), 'A'.matches('(?i)a'), 'ab'.matches('a(?=b)')]`, "[false,true,true]"],
])("%s keeps every digit, and ends", (source, text) => {
  const result = fill(`\${{ ${source} }}`);
  expect(stringifyJson(result.ok ? result.value : result.problem)).toBe(text);
});

test("inside text, a non-string is written as JSON, and data is not evaluated again", () => {
  const value = '7 [1,"a",null] null ${{ run.id }} }}';
  expect(fill("${{ D.seven }} ${{ D.mixed }} ${{ D.none }} ${{ D.trap }} }}")).toEqual({ ok: true, value });
});

test.each([
  ["D.sevn", 'Did you mean "seven"?'],
  ["D.none.x", 'null has no field "x"'],
  ["D.rows[2]", "a list of 2 has no item 2"],
  ["D.rows.length", 'a list has no field "length"'],
  ["D.seven / 0", "divides by zero"],
  ["'a' + D.two", "string() or double()"],
  ["'10' < 9", "does not take text and a number"],
  ["D.?two != 2", "orValue"],
  ["D.gone || false", 'no field "gone"'],
  ["D.two ? 1 : 2", "not true or false"],
  ["D.id / 7", "digits would be lost"],
  ["int(D.id * D.id)", "overflows"],
  ["int(1e19)", "overflows"],
  ["json('1e9999') + 1", "more than 1000 digits"],
  ["timestamp('2026-02-30T03:04:05Z')", "there is no 2026-02-30"],
  ["timestamp('2026-01-02T24:00:00Z')", "there is no"],
  ["timestamp('2026-01-02T03:04:05.000')", "RFC 3339"],
  ["timestamp('2026-01-02T03:04:05.1234567891Z')", "RFC 3339"],
  ["'a'.matches('(')", "no regular expression"],
  ["9223372036854775807 + 1 > 0", "overflows"],
  ["double('nan')", "not a finite number"],
  ["json('{')", "not JSON"],
  ["D.rows.sort()", "list.sortBy(x, x.field)"],
  ["[1, 'a'].sort()", "a number and text cannot be sorted together"],
  ["D.rows.slice(0, 3)", "a list of 2 has no slice from 0 to 3"],
  ["range(1.5)", "whole number"],
  ["range(1000000000)", "limit"],
  ["range(5000).map(n, range(5000)).flatten()", "limit"],
  ["run.started > '2026-01-01'", "read it with timestamp(), date()"],
  ["'2026-01-01'.addDays(1)", "with date()"],
  ["date('2026-02-30')", "there is no 2026-02-30"],
  ["run.started.addDays(1e15)", "outside the years"],
  ["run.started.day('Berlin')", "Europe/Berlin"],
  ["1 +", "EXPRESSION_FAILED"],
  ["'open", "never closed"],
])("%s fails", (source, words) => {
  const result = fill(`\${{ ${source} }}`);
  expect(said(result.ok ? [] : [result.problem])).toContain(words);
});

test("holds takes ${{ }} or not, and only a boolean", () => {
  expect(holds("a > 1", { a: 2 })).toEqual({ ok: true, value: true });
  expect(holds(" ${{ a > 1 }}\n", { a: 1 })).toEqual({ ok: true, value: false });
  expect(holds("a", { a: "true" }).ok).toBe(false);
  expect(holds("toString", {}).ok).toBe(false);
});

test("on well-typed CEL, the library's own evaluator agrees, errors included", () => {
  const form = (pattern: string, ...parts: fc.Arbitrary<string>[]) =>
    fc.tuple(...parts).map((texts) => pattern.replace(/#(\d)/g, (_, at) => texts[at] ?? ""));
  const of = fc.constantFrom<string[]>;
  const kinds = fc.letrec<Record<"int" | "bool" | "list" | "text", string>>((tie) => {
    const [int, bool, list, text] = [tie("int"), tie("bool"), tie("list"), tie("text")];
    const any = (...choices: fc.Arbitrary<string>[]) => fc.oneof({ maxDepth: 4, depthIdentifier: "cel" }, ...choices);
    return {
      int: any(
        of("0", "1", "2", "-3", "x"),
        form("(#0 #1 #2)", int, of(..."+-*/%"), int),
        form("size(#0)", fc.oneof(list, text)),
        form("#0[#1]", list, int),
        form("(#0 ? #1 : #2)", bool, int, int),
      ),
      bool: any(
        of("true", "false"),
        form("(#0 #1 #2)", int, of("<", "<=", ">", ">=", "==", "!="), int),
        form("(#0 #1 #2)", bool, of("&&", "||"), bool),
        form("!#0", bool),
        form("(#0 in #1)", int, list),
        form("(#0 == #1)", list, list),
        form("#0.#1(x, #2)", list, of("all", "exists", "exists_one"), bool),
      ),
      list: any(
        of("[0, 1, 2]"),
        form("[#0, #1]", int, int),
        form("(#0 + #1)", list, list),
        form("#0.map(x, #1)", list, int),
        form("#0.filter(x, #1)", list, bool),
      ),
      text: any(
        of("''", "'a,é😀'"),
        form("(#0 + #1)", text, text),
        form("string(#0)", int),
        form("#0.split(',', #1).join('-')", text, int),
      ),
    };
  });
  const oracle = new Environment().registerVariable("x", "int");
  const outcome = (work: () => unknown): unknown => {
    try {
      return work();
    } catch {
      return "an error";
    }
  };
  let values = 0;
  fc.assert(
    fc.property(fc.oneof(...Object.values(kinds)), (source) => {
      const expected = outcome(() => toJson(oracle.evaluate(source, { x: 1n }), new Meter()));
      if (expected !== "an error") values++;
      expect(outcome(() => evaluate(parseExpression(source), { x: 1n }, new Meter()))).toEqual(expected);
    }),
    { seed: 3, numRuns: 2000 },
  );
  expect(values).toBeGreaterThan(1000);
});
