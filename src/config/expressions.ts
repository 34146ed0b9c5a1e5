// Checks the expressions that a config holds outside its policy, so that a slip shows at the start and not at night.
import type { Json } from "../common/json.ts";
import { checkNames, explainError } from "../plan/expression/explain.ts";
import type { Expression } from "../plan/expression/parse.ts";
import { expressionsOf, parseBare, parseTemplate, visitTemplates } from "../plan/expression/template.ts";
import type { Path, Reading } from "./reading.ts";

/** Each variable, with its fields if they are known. */
export type Variables = Record<string, readonly string[] | undefined>;

function check(reading: Reading, path: Path, variables: Variables, parse: () => Expression[]): void {
  try {
    for (const expression of parse()) {
      checkNames(expression, Object.keys(variables));
      for (const { root, path: keys } of expression.references) {
        const [fields, field] = [variables[root], keys[0]];
        if (!fields || typeof field !== "string" || fields.includes(field)) continue;
        reading.report(path, "CONFIG_EXPRESSION", `${root} has no field "${field}".`, `It has ${fields.join(", ")}.`);
      }
    }
  } catch (error) {
    const { code, cause, remedy } = explainError("CONFIG_EXPRESSION", `In "${path.join(".")}"`, error, "is wrong");
    reading.report(path, code, cause, remedy);
  }
}

export function checkBare(reading: Reading, path: Path, text: string | undefined, variables: Variables): void {
  if (text !== undefined) check(reading, path, variables, () => [parseBare(text)]);
}

export function checkTemplates(reading: Reading, path: Path, value: Json | undefined, variables: Variables): void {
  visitTemplates(value, [...path], (text, at) =>
    check(reading, [...at], variables, () => expressionsOf(parseTemplate(text))),
  );
}
