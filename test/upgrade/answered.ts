// Answers as earlier versions journalled them, for the migration that indexes them.
const event = { type: "answered", task: 0, wait: "approval", answer: "yes" };
const facts = (wait: string) => ({ answer: { wait, value: { by: "nobody", odd: "\0 \ud800 \\u0000" }, by: "zoë" } });

/** Each is a body and a payload: of version 1, of version 2, and one that `--yes` gave. */
export const answeredEntries = [
  [{ seq: 900, at: 5, event, facts: facts("w1") }, null],
  [{ v: 2, seq: 901, at: 6, event }, { facts: facts("w2") }],
  [{ v: 2, seq: 902, at: 7, event: { ...event, blanket: true } }, { facts: facts("w3") }],
].map((parts) => parts.map((part) => part && JSON.stringify(part)));

export const answersQuery = { user: "zoë", role: "answerer", limit: 9 } as const;

export const indexed = [
  { wait: "w2", at: 6, requester: "local" },
  { wait: "w1", at: 5, requester: "local" },
];
