// A caller's idempotency key starts one run, for good. The same request under it again is given that run.
import { canonical, type Json, type JsonObject, jsonOf } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { sha256 } from "../journal/chain.ts";
import { historyLimits } from "../limits/history.ts";
import { readPart } from "../orchestrator/reading.ts";
import type { Services } from "../orchestrator/services.ts";
import { passwordsAmong } from "../plan/passwords.ts";
import type { RunOptions } from "./types.ts";

/** The stored form of a key. Each way in that has keys of its own puts its name before them. */
export const keyIdOf = (key: string): string => sha256(key);

export function checkKey(key: unknown): string {
  if (typeof key === "string" && key.trim() !== "" && key.length <= historyLimits.idempotencyKeyChars) return key;
  throw new ProblemError({
    code: "REQUEST_INVALID",
    cause: `An idempotency key is text of 1 to ${historyLimits.idempotencyKeyChars} characters.`,
    remedy: "Give a name of the job, such as order-17, or a UUID.",
  });
}

const keyedMark = "keyed:";

function planAsJson(plan: RunOptions["plan"]): Json | undefined {
  try {
    return plan && jsonOf(plan);
  } catch {
    return null; // It is refused further on, with the place of the mistake.
  }
}

/** What was asked, in a form that can be stored and compared. */
export class Fingerprint {
  readonly #services: Services;
  readonly #plain: string;
  readonly #holdsSecret: boolean;

  /** In `inputs`, a file stands as its value. */
  constructor(services: Services, options: RunOptions, inputs: JsonObject) {
    const { request, playbook, plan, session, dryRun = false } = options;
    const asked = { request, playbook, plan: planAsJson(plan), inputs, session, dryRun } as unknown as Json;
    this.#services = services;
    this.#plain = sha256(canonical(asked));
    this.#holdsSecret = passwordsAmong(inputs).length > 0 || services.secrets.redact(asked) !== asked;
  }

  get #keyed(): string {
    return keyedMark + this.#services.sealer.keyedHash(this.#plain);
  }

  /** A plain hash would let a guess at a secret be tested. A keyed one needs the credentials' key to be compared. */
  get hash(): string {
    return this.#holdsSecret ? this.#keyed : this.#plain;
  }

  matches(stored: string | undefined): boolean {
    return stored === (stored?.startsWith(keyedMark) ? this.#keyed : this.#plain);
  }
}

/** The run that this user started under the key. Rejects with KEY_REUSED if it asked for something else. */
export async function runOfKey(
  { store }: Services,
  user: string,
  id: string,
  asked: Fingerprint,
): Promise<string | undefined> {
  const run = await store.keyed(user, id);
  if (run === undefined) return undefined;
  if (!(await store.row(run))) {
    const cause = `This idempotency key started run ${run}, which ended long ago and has been pruned. Nothing was run.`;
    throw new ProblemError({ code: "KEY_REUSED", cause, remedy: "Use a new key for a new request." });
  }
  const [first] = await readPart(store, run, 0, 1);
  if (asked.matches(first?.facts?.start?.key?.asked)) return run;
  throw new ProblemError({
    code: "KEY_REUSED",
    cause: `This idempotency key started run ${run}, which asked for something else.`,
    remedy: "Use a new key for a new request.",
  });
}
