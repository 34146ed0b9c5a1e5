import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { compileSchema } from "../../src/plan/schema.ts";

test("every schema of real MCP servers compiles, and refuses a call that lacks a required argument", () => {
  if (!process.env.CORPUS) throw new Error("Set CORPUS to the corpus folder.");
  const folder = join(process.env.CORPUS, "mcp-tools");
  const tools: { name: string; inputSchema: JsonObject; outputSchema?: JsonObject }[] = readdirSync(folder, {
    recursive: true,
  })
    .map(String)
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => JSON.parse(readFileSync(join(folder, name), "utf8")).tools);
  expect(tools.length).toBeGreaterThan(150);
  for (const { name, inputSchema, outputSchema } of tools) {
    for (const schema of [inputSchema, outputSchema ?? {}]) {
      const compiled = compileSchema(schema);
      expect(compiled, name).toMatchObject({ ok: true });
      const requires = Array.isArray(schema.required) && schema.required.length > 0;
      if (compiled.ok && requires) expect(compiled.value({}), name).toContain("is missing");
    }
  }
});
