import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { currentPages } from "../../scripts/reference/pages.ts";

test("the reference's generated tables are those of the code", () => {
  for (const { file, text } of currentPages()) expect(readFileSync(file, "utf8"), "Run `npm run docs`.").toBe(text);
});
