import { expect, test } from "vitest";
import { hashOf } from "../policy/match.ts";
import { areApproved } from "./gate.ts";

test.each([
  ["the arguments that passed", 2, { to: "ann" }, { to: "ann" }, true],
  ["other arguments", 2, { to: "ann" }, { to: "bob" }, false],
  ["text that only looks hidden", 2, { note: "[secret]" }, { note: "[secret]" }, true],
  ["what version 1 hid for good", 1, { file: "key=[secret]" }, { file: "key=[secret]" }, false],
])("whether %s may be sent", (_, journal, passed, stored, may) => {
  expect(areApproved({ record: { start: { journal } } }, stored, hashOf(passed))).toBe(may);
});
