// Mends the slips that small models make in paths. Each has one meaning, and an approval shows the mended value.
import type { JsonObject } from "../../common/json.ts";
import type { DraftStep } from "./draft.ts";
import { isLiteral } from "./references.ts";

export const isPathArgument = (name: string): boolean =>
  /^(?:source|destination|src|dest|file|dir|directory|folder)$|(?:path|file_?name)s?$/i.test(name);

const hasExtension = (path: string): boolean => /[^/]\.\w+$/.test(path);
const lastOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** The path that a step is aimed at: of a source and a destination, the latter. */
const targetOf = (step: DraftStep | undefined): string | undefined =>
  Object.entries(step?.with ?? {})
    .flatMap(([name, value]) => (isPathArgument(name) && isLiteral(value) ? [value] : []))
    .at(-1);

const placeholderRoot = /^(?:\/?path\/to|\/home\/user(?:name)?|\/Users\/user(?:name)?)(?=\/|$)/i;

/** "docs/docs/a.md" for the user's "docs/a.md", and "old/docs/a.md" for that file in "old". */
function unstacked(path: string, words: string): string {
  const written = words.match(/[\w.-]+(?:\/[\w.-]+)+/g)?.map((one) => one.replace(/\.+$/, "")) ?? [];
  const own = written.includes(path) ? undefined : written.find((one) => hasExtension(one) && path.endsWith(`/${one}`));
  if (!own || path.startsWith("/")) return path;
  const folder = path.slice(0, -own.length);
  return own.startsWith(folder) ? own : `${folder}${lastOf(own)}`;
}

/** Gives each part the user's own letter case, and drops a root that the user did not write. */
function respelled(path: string, words: string): string {
  const said = words.split(/[\s/"'`“”‘’,;:()]+/).map((word) => word.replace(/[.!?]+$/, ""));
  const rootless = words.includes(placeholderRoot.exec(path)?.[0] ?? "")
    ? path
    : path.replace(placeholderRoot, "") || ".";
  const parts = rootless
    .split("/")
    .map((part) =>
      said.includes(part) ? part : (said.find((word) => word.toLowerCase() === part.toLowerCase()) ?? part),
    );
  const isRooted = /(?:^|[\s"'`“‘(])[/~]|\broot\b/.test(words);
  const [root, ...below] = parts;
  const isRelative = root === "" && !isRooted && below.every((part) => part === "" || said.includes(part));
  return isRelative && below.length > 0 ? below.join("/") || "." : parts.join("/");
}

/** Whether the plan has made this folder, or the user's words call it one. */
function isFolder(path: string, earlier: readonly DraftStep[], words: string): boolean {
  if (path.endsWith("/")) return true;
  if (hasExtension(path)) return false;
  const name = path.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const called = new RegExp(
    `\\b(?:(?:folder|directory|inside|under) (?:called |named )?["']?${name}(?![\\w-]|\\.\\w)|${name}["']? (?:folder|directory)|${name}/)`,
    "i",
  );
  return called.test(words) || earlier.some((step) => /dir|folder/i.test(step.call) && targetOf(step) === path);
}

interface Context {
  /** The steps before this one, already mended. */
  earlier: readonly DraftStep[];
  changes(call: string): boolean;
  words: string;
}

export function mendPaths({ call, with: args }: DraftStep, { earlier, changes, words }: Context): JsonObject {
  const stepNamed = (id: string | undefined): DraftStep | undefined => earlier.find((step) => step.id === id);
  const spell = (path: string): string =>
    respelled(
      // What a change returns is a message. The model means the path that was changed.
      path.replace(/\$\{\{ *steps\.(\w+)\.(?:text|output|output\.path) *\}\}/g, (whole, id) => {
        const step = stepNamed(id);
        return (step && changes(step.call) && targetOf(step)) || whole;
      }),
      words,
    );
  const mend = (path: string): string => unstacked(spell(path), words);
  const mended: JsonObject = { ...args };
  const names = Object.keys(args).filter(isPathArgument);
  for (const name of names) {
    const value = args[name];
    if (typeof value === "string") mended[name] = mend(value);
    else if (Array.isArray(value)) mended[name] = value.map((item) => (typeof item === "string" ? mend(item) : item));
  }

  // As with mv and cp, a file that goes to a folder keeps its name.
  const [from = "", to = from] = names;
  const copied = Object.values(args).map((value) => /^\$\{\{ *steps\.(\w+)\.\w+ *\}\}$/.exec(`${value}`)?.[1]);
  const source = to === from ? targetOf(stepNamed(copied.find(Boolean))) : mended[from];
  const target = mended[to];
  if (
    changes(call) &&
    isLiteral(source) &&
    hasExtension(source) &&
    isLiteral(target) &&
    isFolder(target, earlier, words)
  )
    mended[to] = `${target.replace(/\/$/, "")}/${lastOf(source)}`;
  return mended;
}
