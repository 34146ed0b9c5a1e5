import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const packageFolder = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

/** The licence and notices of each package that these files belong to, as Markdown. */
export function licensesOf(files) {
  const folders = new Set(files.flatMap((file) => packageFolder.exec(file) ?? []));
  const sections = [...folders].sort().map((folder) => {
    const read = (name) => readFileSync(join(folder, name), "utf8").trim();
    const { name, version, license } = JSON.parse(read("package.json"));
    const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    if (!license && texts.length === 0) throw new Error(`${name} states no licence, so it cannot be bundled.`);
    return [`## ${name} ${version} (${license ?? "see below"})`, ...texts.map(read)].join("\n\n");
  });
  return `# Packages in this bundle\n\n${sections.join("\n\n")}\n`;
}
