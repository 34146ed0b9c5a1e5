import { expect } from "vitest";
import type { Json, JsonObject } from "../../src/common/json.ts";
import type { Problem } from "../../src/common/problem.ts";
import type { Call, Connection, Offer, Outcome, Profile } from "../../src/communication/types.ts";
import { compileSchema } from "../../src/plan/schema.ts";
import { expectProblem, never, testExchange } from "../contract/tools.ts";

export const callOf = (name: string, args: JsonObject = {}): Call => ({ name, args, effect: "write", actionId: "a-1" });

export const invoke = (connection: Connection, name: string, args: JsonObject = {}): Promise<Outcome> =>
  connection.invoke(callOf(name, args), testExchange());

/** The kind, and the code of a failure. */
export const brief = (outcome: Outcome): string =>
  "problem" in outcome ? `${outcome.kind} ${outcome.problem.code}` : outcome.kind;

export async function profile(connection: Connection): Promise<Profile> {
  const described = await connection.describe(never);
  return described.ok ? described.profile : expect.unreachable(described.problem.cause);
}

export async function refusal(connection: Connection): Promise<Problem> {
  const described = await connection.describe(never);
  if (described.ok) return expect.unreachable("It was described.");
  expectProblem(described.problem);
  return described.problem;
}

export async function offer(connection: Connection, name: string): Promise<Offer> {
  return (await profile(connection)).offers.find((each) => each.name === name) ?? expect.unreachable(name);
}

/** Judges with the validator that a run uses. */
export function fits(schema: Json | undefined, value: Json): boolean {
  const compiled = compileSchema(schema as JsonObject);
  return compiled.ok ? compiled.value(value) === undefined : expect.unreachable(JSON.stringify(compiled));
}
