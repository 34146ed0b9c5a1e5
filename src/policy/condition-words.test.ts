import { expect, test } from "vitest";
import { parseBare } from "../plan/expression/template.ts";
import { conditionInWords } from "./condition-words.ts";

test.each([
  ["double(args.order.total) >= 10.5", "order.total is at least 10.5"],
  ["args.price * args.count > 100", "price times count is over 100"],
  ["!(args.to in ['ann', 'bob'])", 'to is not one of "ann", "bob"'],
  [
    "!args.to.endsWith('@acme.com') || size(args.cc) > 0",
    'to does not end with "@acme.com" or the size of cc is over 0',
  ],
  ["!(args.draft && args.n < 3)", "draft is false or n is at least 3"],
  ["has(args.bcc) && (user == 'ann' || args.all)", 'bcc is given and (the requester is "ann" or all is true)'],
  ["(args.a + args.b) * 2 > 1", undefined],
  ["args.items.exists(i, i.price > 5)", undefined],
])("%s is told as: %s", (condition, words) => {
  expect(conditionInWords(parseBare(condition).ast)).toBe(words);
});
