// A page of docs/reference asks for a table with `<!-- generated: NAME -->`, and `<!-- end -->` closes it.
import { readdirSync, readFileSync } from "node:fs";
import { referenceTables } from "./tables.ts";

const folder = new URL("../../docs/reference/", import.meta.url);

/** Each page as it should be. Throws if a table has no page, so a new command or section cannot go undocumented. */
export function currentPages(): { file: URL; text: string }[] {
  const tables = referenceTables();
  const unplaced = new Set(Object.keys(tables));
  const pages = readdirSync(folder)
    .filter((name) => name.endsWith(".md"))
    .map((name) => {
      const file = new URL(name, folder);
      const text = readFileSync(file, "utf8").replace(/<!-- generated: (.*?) -->.*?<!-- end -->/gs, (_, wanted) => {
        if (!Object.hasOwn(tables, wanted))
          throw new Error(`${name} asks for "${wanted}", and there is no such table.`);
        unplaced.delete(wanted);
        return `<!-- generated: ${wanted} -->\n\n${tables[wanted]}\n\n<!-- end -->`;
      });
      return { file, text };
    });
  const [missing] = unplaced;
  if (missing) throw new Error(`Put <!-- generated: ${missing} --><!-- end --> on a page of docs/reference.`);
  return pages;
}
