import { createRequire } from "node:module";
import type * as Jsonc from "jsonc-parser";
import type * as Toml from "smol-toml";
import { decodeText, refuseFence } from "../../common/document.ts";
import { placeAt } from "../../common/document-parts.ts";
import type { Json } from "../../common/json.ts";
import { messageOf, type Place, ProblemError } from "../../common/problem.ts";
import { configLimits } from "../../limits/config.ts";
import type { Locate } from "../../plan/types.ts";
import type { Source } from "../source.ts";

/** A parser loads only when a file needs it. */
const load = createRequire(import.meta.url);

function broken(place: Place, fault: string): ProblemError {
  return new ProblemError({
    code: "IMPORT_SYNTAX",
    cause: `This imported file ${fault}.`,
    remedy: 'Correct it, or take it out of "import".',
    ...place,
  });
}

/** Objects have no prototype, so `__proto__` and `constructor` are ordinary keys. */
function parseJsonc(text: string, file: string): Source {
  const jsonc: typeof Jsonc = load("jsonc-parser");
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const top: Json[] = [];
  const open: Json[] = [top];
  let key = "";
  const add = (value: Json): void => {
    const parent = open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    else Reflect.set(parent as object, key, value);
  };
  const enter = (value: Json, offset: number): void => {
    add(value);
    if (open.push(value) > configLimits.depth)
      throw broken(placeAt(text, file, offset), `nests more than ${configLimits.depth} deep`);
  };
  const leave = (): void => void open.pop();
  const visitor: Jsonc.JSONVisitor = {
    onObjectBegin: (offset) => enter(Object.create(null), offset),
    onArrayBegin: (offset) => enter([], offset),
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty: (name) => {
      key = name;
    },
    onLiteralValue: add,
    onError: (code, offset) => {
      const fault = jsonc
        .printParseErrorCode(code)
        .replace(/\B[A-Z]/g, " $&")
        .toLowerCase();
      const hint = fault.includes("escape") ? " (write a backslash as \\\\)" : "";
      throw broken(placeAt(text, file, offset), `is not valid JSON: ${fault}${hint}`);
    },
  };
  jsonc.visit(text, visitor, options);

  let tree: Jsonc.Node | undefined;
  const locate: Locate = (path) => {
    tree ??= jsonc.parseTree(text, [], options);
    for (let length = path.length; tree && length > 0; length--) {
      const node = jsonc.findNodeAtLocation(tree, path.slice(0, length));
      if (node) return placeAt(text, file, node.parent?.type === "property" ? node.parent.offset : node.offset);
    }
    return { file, line: 1 };
  };
  return { value: top[0] ?? {}, locate };
}

function parseToml(text: string, file: string): Source {
  const toml: typeof Toml = load("smol-toml");
  let value: Json;
  try {
    value = toml.parse(text, { maxDepth: configLimits.depth, integersAsBigInt: "asNeeded" }) as Json;
  } catch (error) {
    const place = error instanceof toml.TomlError ? { line: error.line, column: error.column } : {};
    // The rest of the message quotes the file, which may hold a key.
    const fault = messageOf(error).split("\n", 1)[0]?.replace("Invalid TOML document: ", "");
    throw broken({ file, ...place }, `is not valid TOML: ${fault}`);
  }
  // This parser keeps no positions, so a server is placed at its table's header.
  const locate: Locate = ([root, name]) => {
    const headers = [name, `"${name}"`, `'${name}'`].map((written) => text.indexOf(`[${root}.${written}]`));
    return placeAt(text, file, Math.max(0, ...headers));
  };
  return { value, locate };
}

export const isToml = (file: string, text: string): boolean =>
  /\.toml$/i.test(file) || (!/\.jsonc?$/i.test(file) && /^\[mcp_servers[.\]]/m.test(text));

/** Reads JSON, with comments and trailing commas or without, and TOML. */
export function parseImport(bytes: Uint8Array, file: string): Source {
  const text = decodeText(bytes, file).replace(/\r\n?/g, "\n");
  refuseFence(text, file);
  return isToml(file, text) ? parseToml(text, file) : parseJsonc(text, file);
}
