import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { read } from "./pages.ts";

test("the first example of the library's page prints what it says, and lets its process end", async () => {
  const page = read("docs/reference/library.md");
  const [, code = "", printed] = /```ts\n(.*?\/\/ (.*?)\n.*?)```/s.exec(page) ?? [];
  const library = JSON.stringify(new URL("../../dist/bundle/index.js", import.meta.url).href);
  const { shell } = project({ "example.mjs": code.replace('"hostproof"', library) });
  const ran = await shell('"$NODE" example.mjs', { env: { NODE: process.execPath } });
  expect(ran).toMatchObject({ code: 0, stdout: `${printed}\n`, stderr: "" });
});
