import { expect, test } from "vitest";
import { drawModel, drawTrace } from "./index.ts";

const endless = { initial: 0, next: (n: number) => [{ event: "up", state: n + 1 }] };

test("a model that is too large ends in one node that says so", () => {
  expect(drawModel(endless, "mermaid", { statesMax: 2 }).split("\n")).toEqual([
    "flowchart TD",
    '  s0(["0"])',
    '  s1["1"]',
    '  s2["more states, not drawn"]',
    '  s0 -->|"up"| s1',
    "  s1 --> s2",
    "",
  ]);
});

test("a loop is an edge back", () => {
  const trace = { events: ["a", "b", "c"], states: [0, 1, 2, 1], loopStart: 1 };
  expect(drawTrace(trace, "dot")).toContain('s2 -> s1 [label="c"];');
  expect(drawTrace({ events: ["a"], loopStart: 1 }, "dot")).toContain('s1 -> s1 [label="stays forever"];');
});

test("labels stay text", () => {
  const trace = { events: [], states: ['"]; <b>\\\n%%{init}'] };
  expect(drawTrace(trace, "dot")).toContain(String.raw`s0 [label="\"]; <b>\\\n%%{init}"`);
  expect(drawTrace(trace, "mermaid")).toContain('s0(["#34;#93;#59; #60;b#62;#92;<br>#37;#37;#123;init#125;"])');
});
