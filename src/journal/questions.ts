// What a way in must know of a question in order to put it to a person.
import { isObject, type Json } from "../common/json.ts";
import type { Wait } from "./run.ts";

/** A peer's form, which the answer `null` declines. */
export const isDeclinable = ({ kind, call = "host/", signIn, trust, schema }: Wait): boolean =>
  kind === "question" && !call.startsWith("host/") && (signIn ?? trust) === undefined && schema !== undefined;

/** The answer, or a field of it, must not be shown. */
export const asksForPassword = (schema: Json | undefined): boolean =>
  isObject(schema) &&
  (schema.format === "password" ||
    (isObject(schema.properties) && Object.values(schema.properties).some(asksForPassword)));
