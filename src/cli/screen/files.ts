import type { FileValue } from "../../common/file.ts";
import { cleanLine, paint, table } from "../output.ts";
import { counted, truncate } from "./text.ts";

export const fileLines = (files: readonly FileValue[]): string[] =>
  table(
    files.map(({ name, type, size, hash }) => [
      truncate(cleanLine(name), 80),
      truncate(cleanLine(type), 40),
      counted(size, "byte"),
      paint("dim", cleanLine(hash.slice(0, 12))),
    ]),
  ).split("\n");
