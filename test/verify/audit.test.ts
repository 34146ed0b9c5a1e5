// Journals that someone edited and then hashed anew.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { firstHash, linkOf } from "../../src/journal/chain.ts";
import { auditChain } from "../../src/verify/audit.ts";

const { entries } = readFileSync(new URL("fixtures/states-v2.jsonl", import.meta.url), "utf8")
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line))
  .find(({ name }) => name === "a doubt with a total");
Object.assign(entries[0].facts.start, { run: "r", kernel: 2, formulas: [], asked: {} });

function auditOf(from, to) {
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

test.each([
  ["moves", '"wait":"outcome"', '"wait":"question"', /moves that the kernel does not make/],
  ["stored records", '"is":"outcome"', '"is":"evaluation"', /stores a state that its events do not lead to/],
])("forged %s are found out", (_, from, to, cause) => {
  const problems = [{ code: "JOURNAL_ALTERED", cause: expect.stringMatching(cause) }];
  expect(auditOf(from, to)).toMatchObject({ holds: false, replayed: false, problems });
});
