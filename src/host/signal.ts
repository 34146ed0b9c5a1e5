// What is checked before an event from outside is taken.
import { type Json, jsonOf, stringifyJson, textOf } from "../common/json.ts";
import { isJsonNumber } from "../common/number.ts";
import { messageOf, ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Settings } from "../config/types.ts";
import { eventLimits } from "../limits/plan.ts";
import { type OutsideEvent, sourceOfEvent } from "../orchestrator/events.ts";
import { eventNamePattern } from "../plan/host-steps.ts";
import { answererOf } from "../policy/approvers.ts";
import { mayCall } from "../policy/scopes.ts";
import { checkUser } from "./start.ts";

function refuse(cause: string, remedy: string, code = "EVENT_INVALID"): never {
  throw new ProblemError({ code, cause, remedy });
}

function readJson(what: string, value: unknown): Json {
  try {
    return jsonOf(value ?? null);
  } catch (error) {
    return refuse(`The event's ${what} is not JSON (${messageOf(error).split("\n")[0]}).`, "Give text or plain data.");
  }
}

export function readSignal(
  settings: Settings,
  given: { name: unknown; key: unknown; data: unknown; user?: string; id?: string },
): OutsideEvent {
  const { name, id } = given;
  const { user, scopes } = answererOf(settings.users, checkUser(settings, given.user ?? localUser));
  if (typeof name !== "string" || !eventNamePattern.test(name))
    refuse("The event has no valid name.", "Use up to 100 letters, digits and _ . : -, as in contract.signed.");
  if (!mayCall(scopes, sourceOfEvent(name)))
    refuse(
      `${user} may not send the event "${name}".`,
      `Give them the scope ${sourceOfEvent(name)}.`,
      "EVENT_FORBIDDEN",
    );
  const read = readJson("key", given.key);
  const key = typeof read === "string" || isJsonNumber(read) ? textOf(read) : "";
  if (key === "" || key.length > eventLimits.keyChars)
    refuse("The event has no valid key.", `Give a number, or text of 1 to ${eventLimits.keyChars} characters.`);
  const data = readJson("data", given.data);
  const { outputBytes } = settings.limits;
  if (Buffer.byteLength(stringifyJson(data)) > outputBytes)
    refuse(
      `The event's data is larger than ${outputBytes} bytes.`,
      "Send less, or raise limits.outputBytes.",
      "LIMIT_BODY",
    );
  return { name, key, data, user, id };
}
