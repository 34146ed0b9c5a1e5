// Journals that someone edited and then hashed anew.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { firstHash, linkOf } from "../../src/journal/chain.ts";
import { initialState } from "../../src/kernel/state.ts";
import { kernelVersion, step } from "../../src/kernel/step.ts";
import { save } from "../../src/kernel/stored.ts";
import { auditChain } from "../../src/verify/audit.ts";

const { entries: earlier } = readFileSync(new URL("fixtures/states-v2.jsonl", import.meta.url), "utf8")
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line))
  .find(({ name }) => name === "a doubt with a total");
const start = Object.assign(earlier[0].facts.start, { run: "r", kernel: 2, formulas: [], asked: {} });

/** The same events, as this release's kernel journals them. */
function journalOfToday() {
  let state = initialState(start.settings);
  return earlier.map(({ v, event }, seq) => {
    const next = step(state, event);
    const saved = save(state, next);
    state = next.state;
    return {
      v,
      event,
      moves: next.moves,
      saved,
      ...(seq === 0 && { facts: { start: { ...start, kernel: kernelVersion } } }),
    };
  });
}

function auditOf(from, to, entries = journalOfToday()) {
  let head = firstHash("r");
  const links = JSON.parse(JSON.stringify(entries).replaceAll(from, to)).map((entry, seq) => {
    const { link } = linkOf({ ...entry, seq, at: 0 }, head, new Map());
    head = link.hash;
    return link;
  });
  return auditChain({ run: "r", links, blobs: new Map(), head, length: links.length });
}

test("one that is as it was written replays", () => {
  expect(auditOf("", "")).toMatchObject({ holds: true, replayed: true, problems: [] });
});

test("one that an earlier kernel wrote is judged, and not said to replay", () => {
  expect(auditOf("", "", earlier)).toMatchObject({ holds: true, replayed: undefined, problems: [] });
});

test.each([
  ["moves", '"wait":"outcome"', '"wait":"question"', /moves that the kernel does not make/],
  ["stored records", '"is":"outcome"', '"is":"evaluation"', /stores a state that its events do not lead to/],
])("forged %s are found out", (_, from, to, cause) => {
  const problems = [{ code: "JOURNAL_ALTERED", cause: expect.stringMatching(cause) }];
  expect(auditOf(from, to)).toMatchObject({ holds: false, replayed: false, problems });
});
