// What the providers share in reading a model's setting and the environment.
import { ProblemError } from "../../common/problem.ts";

/** The first of these variables that is set. */
export const variable = (...names: string[]): string | undefined =>
  names.map((name) => process.env[name]?.trim()).find(Boolean);

export const badSetting = (cause: string, remedy: string): ProblemError =>
  new ProblemError({ code: "MODEL_SETTING", cause, remedy });

/** The vendors' own clients take an address without the API's version; the AI SDK wants it. */
export function versioned(url: string | undefined, version: string): string | undefined {
  const base = url?.replace(/\/$/, "");
  return base === undefined || /\/v\d\w*$/.test(base) ? base : `${base}/${version}`;
}
