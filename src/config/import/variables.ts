import { homedir } from "node:os";
import { basename, dirname, sep } from "node:path";
import { decodeText } from "../../common/document.ts";
import { isObject, type Json } from "../../common/json.ts";
import { readBytes, resolvePath } from "../files.ts";
import type { Path, Reading } from "../reading.ts";
import { noteSecret, noteValue } from "../secrecy.ts";
import { unsetRemedy, variable } from "../variables.ts";

/** What the variables of one imported server are read against. `reading.root` is its workspace. */
export interface Surroundings {
  reading: Reading;
  file: string;
  /** The file's `inputs`, as VS Code has them. */
  inputs: Json | undefined;
}

export interface Use {
  /** The header or variable that the text is the value of. */
  key?: string;
  /** A program or a folder, which holds no secret. */
  isPath?: boolean;
  /** A shell will read the text, and expand `$NAME` itself. */
  isScript?: boolean;
  /** Variables that the server is given. Some, like mcp-remote, expand these in their own arguments. */
  own?: string[];
}

const forms =
  /\$\{(?<braced>[^{}]{1,500})\}|\{(?<kind>env|file):(?<target>[^{}]{1,500})\}|\$(?<bare>[A-Za-z_]\w*)|%(?<percent>[A-Za-z_]\w{0,99})%/g;

/** Text that a README wants replaced: `YOUR_KEY_HERE`, `<your-token>`, `/path/to/project`. */
const placeholder =
  /(?<![A-Za-z0-9])YOUR_[A-Z_]{0,60}[A-Z]|\b[Yy]our[-_][a-z_-]{1,40}[-_]here\b|^(?:Bearer |--[\w-]{1,40}=)?<[\w -]{1,60}>$|^(?:\/absolute)?\/path\/to\//;
const urlPlaceholder = /<[\w -]{1,60}>/;

function folderVariable(name: string, workspace: string): string | undefined {
  if (/^(workspace(Folder|Root|Path)|CLAUDE_(PLUGIN_ROOT|PROJECT_DIR)|extensionPath|cwd)$/.test(name)) return workspace;
  if (name === "workspaceFolderBasename") return basename(workspace);
  if (name === "userHome") return homedir();
  return name === "pathSeparator" || name === "/" ? sep : undefined;
}

/** VS Code would prompt for an input. Here it comes from the environment, or else from the input's default. */
function readInput({ reading, inputs }: Surroundings, path: Path, id: string): string | undefined {
  const declared = (Array.isArray(inputs) ? inputs : []).filter(isObject).find((input) => input.id === id);
  const name = `HOSTPROOF_INPUT_${id.replace(/\W/g, "_").toUpperCase()}`;
  const value =
    variable(name) ?? variable(id) ?? (typeof declared?.default === "string" ? declared.default : undefined);
  if (value === undefined) {
    reading.report(
      path,
      "CONFIG_VARIABLE_UNSET",
      `The input "${id}" has no value.`,
      `Set the environment variable ${name}.`,
    );
  } else if (declared?.password === true) noteSecret(reading.secrets, value);
  else noteValue(reading.secrets, value, [id], false);
  return value;
}

export function readVariable(
  { reading }: Surroundings,
  path: Path,
  name: string,
  use: Use,
  fallback?: string,
): string | undefined {
  const value = variable(name);
  if (value && !use.isPath) noteValue(reading.secrets, value, [name, use.key ?? ""], true);
  if (value === undefined && fallback === undefined && !use.own?.includes(name)) {
    reading.report(path, "CONFIG_VARIABLE_UNSET", `The environment variable ${name} is not set.`, unsetRemedy(name));
  }
  return value || (fallback ?? value);
}

function readBraced(around: Surroundings, path: Path, inside: string, use: Use): string | undefined {
  const folder = folderVariable(inside, around.reading.root);
  if (folder !== undefined) return folder;
  if (inside.startsWith("input:")) return readInput(around, path, inside.slice("input:".length));
  const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inside) ?? [];
  if (name) return readVariable(around, path, name, use, fallback);
  if (use.isScript) return undefined;
  const remedy = "Write the value out, or use an environment variable.";
  around.reading.report(path, "IMPORT_VARIABLE", `Only its own client can fill in \${${inside}}.`, remedy);
  return undefined;
}

function readFileVariable({ reading, file }: Surroundings, path: Path, target: string): string | undefined {
  const value = reading.attempt(path, () =>
    decodeText(readBytes(resolvePath(dirname(file), target), "file"), target).trim(),
  );
  if (value) noteValue(reading.secrets, value, [], true);
  return value;
}

/** `$NAME` and `%NAME%` also turn up by chance, as in `pa$$word` or `caf%C3%A9`. Unset, they count only if they look meant. */
function looksMeant(name: string, before: string, after: string): boolean {
  const isEscape = /^[0-9A-F]{2}/.test(name) && /^%[0-9A-F]{2}/.test(after);
  return /^[A-Z][A-Z0-9_]{2,}$/.test(name) && !/[\w$]/.test(before) && !isEscape;
}

/** Expands every client's forms of variables. One that is unset stays as written, and is a problem. */
export function expandImported(around: Surroundings, path: Path, text: string, use: Use = {}): string {
  const found =
    placeholder.exec(text.replace(forms, "_")) ?? (/^https?:\/\//.test(text) ? urlPlaceholder.exec(text) : null);
  if (found) {
    around.reading.report(
      path,
      "IMPORT_PLACEHOLDER",
      `The placeholder ${found[0]} was never filled in.`,
      "Put the real value, or a ${VARIABLE}, in its place.",
    );
    return text;
  }
  let expanded = "";
  let from = 0;
  for (const { 0: written, index, groups = {} } of text.matchAll(forms)) {
    const { braced, kind, target = "", bare, percent } = groups;
    const name = bare ?? percent ?? "";
    const end = index + written.length;
    let value: string | undefined;
    if (braced) value = readBraced(around, path, braced, use);
    else if (kind === "env") value = readVariable(around, path, target, use);
    else if (kind === "file") value = readFileVariable(around, path, target);
    else if (use.isScript) value = undefined;
    else if (
      (name.length > 2 && variable(name) !== undefined) ||
      looksMeant(name, text[index - 1] ?? "", text.slice(end - 1, end + 2))
    ) {
      value = readVariable(around, path, name, use);
    }
    expanded += text.slice(from, index) + (value ?? written);
    from = end;
  }
  return expanded + text.slice(from);
}
