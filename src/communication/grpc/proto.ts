import { existsSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import protobuf, { type NamespaceBase, type Service } from "protobufjs";
import { decodeText } from "../../common/document.ts";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { documentLimits } from "../../limits/plan.ts";
import { apiLimits } from "../../limits/remote.ts";
import { codeOf } from "../link.ts";
import { prepareRoot } from "./messages.ts";

export interface Proto {
  /** Those of the file itself, or of its imports if it has none. Some of their types may not be declared. */
  services: Service[];
  /** Imports that were not found. Many only declare options, and nothing needs them. */
  missing: string[];
}

const bundled = dirname(createRequire(import.meta.url).resolve("protobufjs/package.json"));

/** Reads a .proto file and its imports. Throws a ProblemError. */
export function readProto(path: string): Proto {
  const root = new protobuf.Root();
  const [files, builtIn, missing] = [new Set([path]), new Set<string>(), new Set<string>()];
  let own: Service[] | undefined;
  // A Set's iterator also visits what is added meanwhile.
  for (const file of files) {
    if (files.size > apiLimits.filesMax) throw invalid(path, `It imports more than ${apiLimits.filesMax} files.`);
    const imports = parseInto(root, file);
    own ??= servicesIn(root);
    for (const name of imports) {
      const known = protobuf.common.get(name);
      if (known && !builtIn.has(name)) root.addJSON(known.nested ?? {});
      if (known) builtIn.add(name);
      else {
        const found = [...foldersAbove(path), dirname(file), bundled].map((at) => join(at, name)).find(existsSync);
        if (found) files.add(found);
        else missing.add(name);
      }
    }
  }
  try {
    root.resolveAll(); // Until then no field knows whether it is required or packed.
  } catch {
    // A missing type is reported with each method that needs it.
  }
  prepareRoot(root);
  const services = own?.length ? own : servicesIn(root);
  if (services.length === 0) throw invalid(path, "It declares no service.", "Name the .proto file that does.");
  return { services, missing: [...missing] };
}

function parseInto(root: protobuf.Root, file: string): string[] {
  const text = decodeText(bytesOf(file), file).replace(/\r\n?/g, "\n");
  try {
    const { imports = [], weakImports = [] } = protobuf.parse(text, root, {
      keepCase: true,
      alternateCommentMode: true,
    });
    return [...imports, ...weakImports];
  } catch (error) {
    const [, reason, line] = /^(.*?)(?: \(line (\d+)\))?$/s.exec(messageOf(error)) ?? [];
    throw invalid(file, `This is not a valid .proto file: ${reason}.`, undefined, line ? Number(line) : undefined);
  }
}

function bytesOf(file: string): Buffer {
  let reason = `it is not a file of at most ${documentLimits.bytes} bytes`;
  try {
    const stats = statSync(file);
    if (stats.isFile() && stats.size <= documentLimits.bytes) return readFileSync(file);
  } catch (error) {
    reason = codeOf(error);
  }
  const cause = `The .proto file cannot be read (${reason}).`;
  throw new ProblemError({ code: "FILE_UNREADABLE", cause, remedy: "Correct the entity's proto setting.", file });
}

/** An import is relative to the root of a source tree, which may be any folder above the file. */
function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [folder, ...foldersAbove(folder)];
}

const servicesIn = (namespace: NamespaceBase): Service[] =>
  namespace.nestedArray.flatMap((nested) => {
    if (nested instanceof protobuf.Service) return [nested];
    return nested instanceof protobuf.Namespace ? servicesIn(nested) : [];
  });

const invalid = (file: string, cause: string, remedy = "Correct the file.", line?: number): ProblemError =>
  new ProblemError({ code: "PROTO_INVALID", cause, remedy, file, line });
