import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { read } from "./pages.ts";

test.each([
  ["library.md", "hostproof", "index.js"],
  ["testing.md", "hostproof/testing", "testing.js"],
])("the first example of %s prints what it says, and lets its process end", async (name, from, file) => {
  const page = read(`docs/reference/${name}`);
  const [, code = "", printed] = /```ts\n(.*?console\.log.*?\/\/ (.*?)\n.*?)```/s.exec(page) ?? [];
  const library = JSON.stringify(new URL(`../../dist/bundle/${file}`, import.meta.url).href);
  const { shell } = project({ "example.mjs": code.replace(`"${from}"`, library) });
  const ran = await shell('"$NODE" example.mjs', { env: { NODE: process.execPath } });
  expect(ran).toMatchObject({ code: 0, stdout: `${printed}\n`, stderr: "" });
});
