import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { LastWords } from "./last-words.ts";

function quoteOf(text) {
  const words = new LastWords();
  for (const line of text.split("\n").filter(Boolean)) words.add(line);
  return words.quote;
}
const crash = (...args) => quoteOf(spawnSync(process.execPath, args, { encoding: "utf8" }).stderr);

test("of Node's report of a crash, only the error is quoted", () => {
  expect(crash("no-such-server.js")).toMatch(/^ Its last words:\nError: Cannot find module '.*no-such-server.js'\n$/);
});

test("an error that the server outlived is not blamed for a crash that names none", () => {
  expect(crash("-e", 'console.error("Error: earlier"); throw "fatal"')).toContain("fatal");
});

test("other output is quoted without its stack frames, and silence is not quoted", () => {
  const python = "Traceback (most recent call last):\n  File \"s.py\", line 1, in <module>\nKeyError: 'TOKEN'";
  expect(quoteOf(python)).toBe(" Its last words:\nTraceback (most recent call last):\nKeyError: 'TOKEN'\n");
  expect(quoteOf("")).toBe("");
});
