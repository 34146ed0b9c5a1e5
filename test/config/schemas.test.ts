import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { jsonSchemas } from "../../src/config/json-schemas.ts";

const root = new URL("../../", import.meta.url);
const read = (path: string): string => readFileSync(new URL(path, root), "utf8");
const validator = (name: string) =>
  new Ajv({ strictTypes: false }).compile(JSON.parse(read(`schemas/${name}.schema.json`)));

test.each(Object.entries(jsonSchemas()).map(([name, text]) => ({ name, text })))(
  "$name is current",
  ({ name, text }) => {
    expect(read(`schemas/${name}`) === text, "Run: npm run build && node scripts/schemas.mjs").toBe(true);
  },
);

const examples = readdirSync(new URL("examples", root), { recursive: true, encoding: "utf8" }).map(
  (path) => `examples/${path}`,
);

test.each([
  ["config", [...examples.filter((path) => path.endsWith("hostproof.yaml")), "test/fixtures/formats/config-v1.yaml"]],
  ["plan", examples.filter((path) => /playbooks.[^/]+\.yaml$/.test(path))],
])("the %s schema takes the examples, and refuses a stray key", (name, files) => {
  const validate = validator(name);
  expect(files).not.toEqual([]);
  for (const file of files) {
    const value = parse(read(file));
    expect(validate(value) || validate.errors, file).toBe(true);
    expect(validate({ ...value, stray: 1 })).toBe(false);
  }
});
