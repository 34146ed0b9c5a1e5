import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

/** Each imports only from those before it. "" is src/index.ts. */
const layers = `limits common logic plan kernel policy journal verify store communication registry core orchestrator
  config credentials telemetry host testing inspect server cli `.split(/\s+/);
const root = fileURLToPath(new URL("../src", import.meta.url));
const layerOf = (file) => (file.includes("/") ? file.split("/")[0] : "");

const imports = readdirSync(root, { recursive: true, encoding: "utf8" })
  .filter((file) => /\.c?ts$/.test(file) && !file.endsWith(".test.ts"))
  .flatMap((file) => {
    const found = readFileSync(join(root, file), "utf8").matchAll(/(?:\bfrom |\bimport\()"([^"\s]+)"/g);
    return [...found].map(([, name]) => ({ file, name }));
  });

test("a folder imports only from those above it", () => {
  const local = imports.filter(({ name }) => name.startsWith("."));
  const upward = local.filter(({ file, name }) => {
    const [from, to] = [file, normalize(join(dirname(file), name))].map(layerOf);
    if (to === "..") return from !== "cli"; // The demo is in examples/.
    return !layers.includes(to) || layers.indexOf(to) > layers.indexOf(from);
  });
  expect(local.length).toBeGreaterThan(500);
  expect(upward).toEqual([]);
});

test("no file imports itself, however indirectly", () => {
  const edges = new Map<string, string[]>();
  for (const { file, name } of imports.filter(({ name }) => name.startsWith(".")))
    edges.set(file, [...(edges.get(file) ?? []), normalize(join(dirname(file), name))]);
  const sound = new Set<string>();
  const visit = (file: string, path: string[]): void => {
    expect(path, `a cycle through ${file}`).not.toContain(file);
    if (!sound.has(file)) for (const next of edges.get(file) ?? []) visit(next, [...path, file]);
    sound.add(file);
  };
  for (const file of edges.keys()) visit(file, []);
});

test("the checker, plans, the kernel and its proof do no I/O", () => {
  const pure = imports.filter(({ file }) =>
    ["logic", "plan", "kernel", "policy", "journal", "verify"].includes(layerOf(file)),
  );
  expect(pure.filter(({ name }) => name.startsWith("node:") && name !== "node:crypto" && name !== "node:vm")).toEqual(
    [],
  );
});

test("the kernel has no package, clock or randomness", () => {
  const own = imports.filter(({ file }) => layerOf(file) === "kernel");
  expect(own.filter(({ name }) => !name.startsWith("."))).toEqual([]);
  for (const { file } of own)
    expect(readFileSync(join(root, file), "utf8"), file).not.toMatch(
      /\bDate\b|Math\.random|performance\.|setTimeout|process\./,
    );
});
