// Stryker lists every mutant of the kernel, and a seed picks among them.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";

const folder = new URL("../../src/kernel/", import.meta.url);

export const sources = new Map(
  readdirSync(folder)
    .filter((file) => !file.endsWith(".test.ts"))
    .map((file) => [file, readFileSync(new URL(file, folder), "utf8")]),
);

const brief = (text) => text.replace(/\s+/g, " ").trim();

export async function sample(seed, size) {
  const cwd = new URL(".", import.meta.url);
  if (!existsSync(new URL("node_modules", cwd)))
    spawnSync("npm ci --ignore-scripts", { cwd, shell: true, stdio: ["ignore", 2, 2] });
  const { Instrumenter } = await import("@stryker-mutator/instrumenter");
  const silent = { debug() {}, info() {}, warn() {}, isDebugEnabled: () => false };
  const files = [...sources].map(([name, content]) => ({ name, content, mutate: true }));
  const { mutants } = await new Instrumenter(silent).instrument(files, {
    plugins: null,
    excludedMutations: [],
    ignorers: [],
  });

  const seen = new Map();
  const all = mutants.map(({ fileName: file, location: { start, end }, replacement, mutatorName }) => {
    const text = sources.get(file);
    const lines = text.split("\n");
    const offsetOf = ({ line, column }) => lines.slice(0, line).join("\n").length + Number(line > 0) + column;
    const [from, to] = [offsetOf(start), offsetOf(end)];
    const original = text.slice(from, to);
    // An id depends on the mutant's own line alone, so an edit elsewhere leaves the sample much as it was.
    const name = [file, lines[start.line], start.column, original, replacement].join("\n");
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const hashOf = (salt) =>
      createHash("sha256")
        .update(`${salt} ${seen.get(name)} ${name}`)
        .digest("hex");
    // An expression needs brackets to keep its place. A statement takes none.
    const isBare = mutatorName === "BlockStatement" || /^(case |default:)/.test(original);
    return {
      id: hashOf("").slice(0, 8),
      rank: hashOf(seed),
      file,
      line: start.line + 1,
      change: `${brief(original).slice(0, 90)} => ${brief(replacement).slice(0, 90)}`,
      text: text.slice(0, from) + (isBare ? replacement : `(${replacement})`) + text.slice(to),
    };
  });
  return { total: all.length, mutants: all.sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, size) };
}
