import { isObject, type Json } from "../../common/json.ts";

const template = /\$\{\{(.*?)\}\}/gs;

export const expressionsIn = (text: string): string[] =>
  [...text.matchAll(template)].map(([, source = ""]) => source.trim());
export const literalPart = (text: string): string => text.replace(template, " ");

export function mapStrings(value: Json, change: (text: string) => string): Json {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}

/** The steps that a piece of a plan names. The plan's own check is the authority: this only guides tidying. */
export const stepsNamedIn = (value: unknown): string[] =>
  [...JSON.stringify(value ?? null).matchAll(/\bsteps\.([A-Za-z_]\w*)/g)].map(([, id = ""]) => id);

const resultFields = new Set(["state", "effect", "text", "output"]);

/** Mends the slips that have only one meaning: `steps.a.score` for `steps.a.output.score`, and `steps.a` alone. */
export const mendExpression = (source: string): string =>
  source
    .replace(/^steps\.\w+$/, "$&.text")
    .replace(/(?<![\w."'])(steps\.\w+)\.(\w+)/g, (whole, step, field) =>
      resultFields.has(field) ? whole : `${step}.output.${field}`,
    );

/** Also mends a reference in the wrong brackets or in none, which would otherwise be sent as text. */
export const mendText = (text: string): string =>
  text
    .replace(/^steps\.\w+\.(?:text|output)(?:\.\w+)*$/, "${{ $& }}")
    .replace(/(?<![${])(?:\{\{|\$\{) *((?:steps|earlier)\.[\w.]+) *\}\}?/g, "${{ $1 }}")
    .replace(template, (_, source: string) => `\${{ ${mendExpression(source.trim())} }}`);

export const isLiteral = (value: unknown): value is string => typeof value === "string" && !value.includes("${{");
