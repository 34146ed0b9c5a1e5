// A plan's inputs, from `--input` and `--inputs`.
import { basename, dirname, resolve } from "node:path";
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { readBytes, resolvePath, shownPath } from "../config/files.ts";
import { checkInputSpellings, parseSpelled, type SpelledDocument } from "../config/spellings.ts";
import type { Plan } from "../plan/types.ts";
import { type InputFlags, usageError } from "./flags.ts";

/** Values stay text: the host types them by the plan's declarations. */
function readPairs(pairs: readonly string[]): Map<string, string> {
  const inputs = new Map<string, string>();
  for (const pair of pairs) {
    const at = pair.indexOf("=");
    if (at < 1) throw usageError(`--input "${pair}" is not NAME=VALUE.`, "Write it like --input amount=250.");
    const name = pair.slice(0, at);
    if (inputs.has(name)) throw usageError(`--input gives "${name}" twice.`, "Keep the one that you mean.");
    inputs.set(name, pair.slice(at + 1));
  }
  return inputs;
}

function readInputsFile(path: string): Omit<SpelledDocument, "value"> & { value: JsonObject } {
  const file = shownPath(resolve(path));
  const { value, ...rest } = parseSpelled(readBytes(path, "inputs file"), file);
  if (isObject(value)) return { value, ...rest };
  const remedy = 'Give each input by its name, such as { "amount": 250 }.';
  throw new ProblemError({ code: "INPUT_INVALID", file, cause: "The inputs are not a mapping.", remedy });
}

async function readFile(input: string, path: Json, folder: string): Promise<File> {
  if (typeof path !== "string") {
    const cause = `Input "${input}" takes a file, and this is no path.`;
    throw new ProblemError({ code: "INPUT_INVALID", cause, remedy: `Write it like --input ${input}=scan.pdf.` });
  }
  const bytes = readBytes(resolvePath(folder, path), `file for "${input}"`);
  const { lookup } = await import("mime-types");
  return new File([new Uint8Array(bytes)], basename(path), { type: lookup(path) || "" });
}

export interface GivenInputs {
  /** `--input` wins over `--inputs`. */
  values: JsonObject;
  /** Throws if this plan would put a number of the inputs file into text with another spelling. */
  checkFor(plan: Plan): void;
  /** The values, with each of `names` read as a path. One in an inputs file starts from that file's folder. */
  withFiles(names: readonly string[]): Promise<Record<string, Json | File>>;
}

export function readInputs({ input = [], inputs: file }: InputFlags): GivenInputs {
  const pairs = readPairs(input);
  const document = file === undefined ? undefined : readInputsFile(file);
  const values = { ...document?.value, ...Object.fromEntries(pairs) };
  const folderOf = (name: string): string => (pairs.has(name) ? "." : dirname(file ?? "."));
  return {
    values,
    checkFor(plan) {
      if (document) checkInputSpellings(plan, document, [...pairs.keys()]);
    },
    async withFiles(names) {
      const entries = Object.entries(values).map(async ([name, value]) => [
        name,
        names.includes(name) && value !== null ? await readFile(name, value, folderOf(name)) : value,
      ]);
      return Object.fromEntries(await Promise.all(entries));
    },
  };
}
