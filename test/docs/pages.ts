// Reads the project's Markdown pages.
import { readdirSync, readFileSync } from "node:fs";

export const root = new URL("../../", import.meta.url);

/** `path` starts at the repository's root. */
export const read = (path: string): string => readFileSync(new URL(path, root), "utf8");

export const filesUnder = (folder: string, ending: RegExp): string[] =>
  readdirSync(new URL(folder, root), { recursive: true, encoding: "utf8" })
    .filter((name) => ending.test(name) && !name.includes("node_modules"))
    .map((name) => `${folder}/${name}`);

export const codeBlock = /^```(\w*)\n(.*?)^```$/gms;

export const blocksIn = (path: string): { language: string; text: string }[] =>
  [...read(path).matchAll(codeBlock)].map(([, language = "", text = ""]) => ({ language, text }));
