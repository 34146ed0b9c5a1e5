import { Document, isMap, isNode, isScalar, type Node, type Pair, parseDocument, visit, type YAMLMap } from "yaml";
import type { Json } from "../common/json.ts";

// Printing a YAML document again respaces its comments and refolds its lines. These change only the entry's own text.

type Entry = Pair<Node, Node | null>;

const startOf = (node: Node): number => node.range?.[0] ?? 0;
const lineStart = (text: string, offset: number): number => (offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1);
const columnOf = (text: string, node: Node): number => startOf(node) - lineStart(text, startOf(node));
const splice = (text: string, from: number, to: number, insert = ""): string =>
  text.slice(0, from) + insert + text.slice(to);

const entriesOf = (map: unknown): Entry[] => (isMap(map) ? (map.items as Entry[]) : []);
const entryIn = (map: unknown, key: string): Entry | undefined =>
  entriesOf(map).find((entry) => isScalar(entry.key) && String(entry.key.value) === key);

/** Where an entry's own text ends. A block's range would take in the comments that follow it. */
function endOf(entry: Entry): number {
  let end = entry.key.range?.[1] ?? 0;
  visit(entry.value, (_, node) => {
    if (
      !isNode(node) ||
      ("items" in node && !node.flow) ||
      (isScalar(node) && node.source === "" && node.value === null)
    )
      return;
    end = Math.max(end, node.range?.[1] ?? 0);
  });
  return end;
}

const nextLine = (text: string, entry: Entry): number => text.indexOf("\n", endOf(entry) - 1) + 1;

function blockEntry(name: string, value: Json, indent: number): string {
  const document = new Document(new Map([[name, value]]));
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false }).replace(/^(?=.)/gm, " ".repeat(indent));
}

/** JSON is flow YAML too, so this also suits a config that is written in JSON. */
function addToFlow(text: string, map: YAMLMap, name: string, value: Json): string {
  const entry = `${JSON.stringify(name)}: ${JSON.stringify(value)}`;
  const last = entriesOf(map).at(-1);
  if (!last) return splice(text, startOf(map) + 1, startOf(map) + 1, ` ${entry} `);
  const lead = text.slice(lineStart(text, startOf(last.key)), startOf(last.key));
  return splice(text, endOf(last), endOf(last), `,${lead.trim() === "" ? `\n${lead}` : " "}${entry}`);
}

/** `text` ends in a line break. */
export function withEntry(text: string, section: string, name: string, value: Json): string {
  const top = parseDocument(text).contents;
  const found = entryIn(top, section);
  if (!found) {
    if (isMap(top) && top.flow) return addToFlow(text, top, section, { [name]: value });
    const indent = entriesOf(top).map(({ key }) => columnOf(text, key))[0] ?? 0;
    const end = /^\.\.\.\s*$/m.exec(text)?.index ?? text.length;
    return splice(text, end, end, blockEntry(section, { [name]: value }, indent));
  }
  const last = entriesOf(found.value).at(-1);
  if (isMap(found.value) && found.value.flow && (last || (isMap(top) && top.flow)))
    return addToFlow(text, found.value, name, value);
  if (last)
    return splice(text, nextLine(text, last), nextLine(text, last), blockEntry(name, value, columnOf(text, last.key)));

  // The section is empty: nothing, `null` or `{}`.
  const after = nextLine(text, found);
  const added = splice(text, after, after, blockEntry(name, value, columnOf(text, found.key) + 2));
  const colon = text.indexOf(":", found.key.range?.[1]) + 1;
  return splice(added, colon, Math.max(colon, endOf(found)));
}

/** Comments on the entry's own lines go with it; all others stay. */
export function withoutEntry(text: string, section: string, name: string): string {
  const map = entryIn(parseDocument(text).contents, section)?.value;
  const entry = entryIn(map, name);
  if (!isMap(map) || !entry) return text;
  if (!map.flow) return splice(text, lineStart(text, startOf(entry.key)), nextLine(text, entry));
  const entries = entriesOf(map);
  const [before, after] = [-1, 1].map((step) => entries[entries.indexOf(entry) + step]);
  const comma = /^\s*,[ \t]*/.exec(text.slice(endOf(entry)))?.[0] ?? "";
  if (after || comma || !before) return splice(text, startOf(entry.key), endOf(entry) + comma.length);
  const gap = text.slice(endOf(before), startOf(entry.key)).replace(",", "");
  return splice(text, endOf(before), endOf(entry), gap.includes("#") ? gap : "");
}
