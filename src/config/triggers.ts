// The config's `triggers`: schedules and webhooks.
import type { JsonObject } from "../common/json.ts";
import { messageOf } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { localUser } from "../common/user.ts";
import { isBase64, type SignatureScheme } from "../communication/webhooks.ts";
import { triggerLimits } from "../limits/triggers.ts";
import type { Playbook } from "../plan/types.ts";
import { mayCall, mayRun } from "../policy/scopes.ts";
import { checkBare, checkTemplates } from "./expressions.ts";
import type { Path, Reading } from "./reading.ts";
import { type NextFiring, scheduleOf } from "./schedule.ts";
import type { Config, TriggerConfig } from "./schema.ts";

interface Common {
  name: string;
  description?: string;
  user: string;
  inputs?: JsonObject;
}

export interface Schedule extends Common {
  kind: "schedule";
  playbook: string;
  cron: string;
  timezone: string;
  next: NextFiring;
  mayOverlap: boolean;
  lateMs: number;
}

/** It has one of `playbook` and `event`. */
export interface Webhook extends Common {
  kind: "webhook";
  playbook?: string;
  event?: string;
  signature: SignatureScheme;
  /** None, if a variable was not set and this process does not serve. */
  secrets: string[];
  key?: string;
  if?: string;
}

export type Trigger = Schedule | Webhook;

/** What the entries of `triggers` and `notify` are read against. */
export interface Surroundings {
  reading: Reading;
  isUnset(path: Path): boolean;
  users: Record<string, { scopes: string[] }>;
  playbooks: Playbook[];
}

/** Gives the user's scopes, or nothing if they have every scope. */
export function checkNamedUser({ reading, users }: Surroundings, path: Path, user: string): string[] | undefined {
  if (user !== localUser && !users[user]) {
    const remedy = `Add them under users.${didYouMean(user, Object.keys(users))}`;
    reading.report([...path, "user"], "CONFIG_USER_UNKNOWN", `There is no user "${user}".`, remedy);
  }
  return users[user]?.scopes;
}

/** One secret, or several while one replaces another. */
export function readSecrets(
  { reading, isUnset }: Surroundings,
  path: Path,
  written: string | string[],
  scheme: SignatureScheme,
): string[] {
  return [written].flat().flatMap((text, index) => {
    const at = Array.isArray(written) ? [...path, index] : path;
    if (isUnset(at)) return [];
    const secret = text.trim();
    reading.secrets.add(secret);
    const key = scheme === "standard" ? /^whsec_(.*)$/s.exec(secret)?.[1] : undefined;
    if (secret === "" || key === "" || (key !== undefined && !isBase64(key))) {
      const cause = secret === "" ? "This secret is empty." : "What follows whsec_ in this secret is not base64.";
      reading.report(at, "CONFIG_SECRET", cause, 'Copy it whole, or make one: echo "whsec_$(openssl rand -base64 32)"');
    }
    return secret;
  });
}

class TriggerReader {
  readonly #around: Surroundings;
  readonly #reading: Reading;
  readonly #name: string;
  readonly #path: Path;
  readonly #written: TriggerConfig;

  constructor(around: Surroundings, name: string, written: TriggerConfig) {
    this.#around = around;
    this.#reading = around.reading;
    this.#name = name;
    this.#path = ["triggers", name];
    this.#written = written;
  }

  #report(keys: string[], cause: string, remedy: string): undefined {
    this.#reading.report([...this.#path, ...keys], "CONFIG_TRIGGER", `The trigger "${this.#name}" ${cause}`, remedy);
  }

  #refuseKeys(keys: (keyof TriggerConfig)[], kind: string): void {
    for (const key of keys.filter((key) => this.#written[key] !== undefined))
      this.#report([key], `is a ${kind}, so it takes no "${key}".`, "Remove that key.");
  }

  read(): Trigger | undefined {
    const { cron, webhook, playbook, event, user = localUser } = this.#written;
    if (!/^[A-Za-z0-9][\w-]{0,63}$/.test(this.#name))
      return this.#report([], "has a name that cannot stand in an address.", "Use up to 64 letters, digits, - and _.");
    if ((cron === undefined) === (webhook === undefined))
      return this.#report([], "must be either a schedule or a webhook.", 'Give one of "cron" and "webhook".');
    if ((playbook === undefined) === (event === undefined))
      return this.#report([], "must do one thing.", 'Give "playbook", or for a webhook "event" in its place.');
    const scopes = checkNamedUser(this.#around, this.#path, user);
    if (playbook !== undefined) this.#checkPlaybook(playbook, user, scopes);
    else if (!mayCall(scopes, `event/${event}`))
      this.#report(["user"], `acts as ${user}, who may not deliver its event.`, `Give them the scope event/${event}.`);
    const common = {
      name: this.#name,
      description: this.#written.description,
      user,
      inputs: this.#written.inputs as JsonObject | undefined,
    };
    return webhook ? this.#webhook(common, webhook) : this.#schedule(common, cron as string);
  }

  #checkPlaybook(name: string, user: string, scopes: string[] | undefined): void {
    const { playbooks } = this.#around;
    const plan = playbooks.find((playbook) => playbook.name === name)?.plan;
    if (!plan) {
      const names = playbooks.map((playbook) => playbook.name);
      const remedy = `Name one of the config's playbooks.${didYouMean(name, names)}`;
      this.#report(["playbook"], `starts "${name}", which is no playbook.`, remedy);
      return;
    }
    if (!mayRun(scopes, plan))
      this.#report(["user"], `acts as ${user}, whose scopes do not cover the playbook ${name}.`, "Widen their scopes.");
    const declared = Object.keys(plan.inputs ?? {});
    for (const input of Object.keys(this.#written.inputs ?? {}).filter((input) => !declared.includes(input))) {
      const remedy = `Remove it, or declare it in the playbook.${didYouMean(input, declared)}`;
      this.#report(["inputs", input], `gives "${input}", which is no input of ${name}.`, remedy);
    }
  }

  #schedule(common: Common, cron: string): Schedule | undefined {
    const { playbook = "", timezone = "UTC", overlap, late } = this.#written;
    this.#refuseKeys(["event", "key", "if"], "schedule");
    checkTemplates(this.#reading, [...this.#path, "inputs"], common.inputs, { firing: ["time"] });
    const lateAt = [...this.#path, "late"];
    const lateMs = this.#reading.durationMs(lateAt, late, 1000, Number.MAX_SAFE_INTEGER) ?? triggerLimits.lateMs;
    try {
      new Intl.DateTimeFormat("en", { timeZone: timezone });
    } catch {
      const remedy = `Give a name such as Europe/Berlin.${didYouMean(timezone, Intl.supportedValuesOf("timeZone"))}`;
      return this.#report(["timezone"], `has the unknown time zone "${timezone}".`, remedy);
    }
    const remedy = 'Give minute, hour, day, month and weekday, as in "0 9 * * 1-5". A sixth field, first, is seconds.';
    try {
      // The library takes text with a colon for one date, which is no schedule.
      if (cron.includes(":")) throw new Error("it is a time, and not a pattern");
      const fields = cron.trim().split(/\s+/).length;
      if (!cron.includes("@") && fields !== 5 && fields !== 6) throw new Error(`it has ${fields} fields`);
      const next = scheduleOf(cron.trim(), timezone);
      if (next(Date.now()) === undefined) return this.#report(["cron"], "would never fire.", remedy);
      return { ...common, kind: "schedule", playbook, cron, timezone, next, mayOverlap: overlap === "allow", lateMs };
    } catch (error) {
      const why = messageOf(error).replace(/^CronPattern: |\.$/g, "");
      return this.#report(["cron"], `has a schedule that cannot be read (${why}).`, remedy);
    }
  }

  #webhook(common: Common, { secret, signature = "standard" }: NonNullable<TriggerConfig["webhook"]>): Webhook {
    const { playbook, event, key, if: condition } = this.#written;
    const [reading, path] = [this.#reading, this.#path];
    const variables = { body: undefined, headers: undefined };
    this.#refuseKeys(["timezone", "overlap", "late"], "webhook");
    if (event !== undefined && key === undefined)
      this.#report(["event"], "delivers an event, and has no key for it.", "Add one, such as key: body.id.");
    checkBare(reading, [...path, "key"], key, variables);
    checkBare(reading, [...path, "if"], condition, variables);
    checkTemplates(reading, [...path, "inputs"], common.inputs, variables);
    const secrets = readSecrets(this.#around, [...path, "webhook", "secret"], secret, signature);
    return { ...common, kind: "webhook", playbook, event, signature, secrets, key, if: condition };
  }
}

export const readTriggers = (config: Config, around: Surroundings): Trigger[] =>
  Object.entries(config.triggers ?? {}).flatMap(
    ([name, written]) => new TriggerReader(around, name, written).read() ?? [],
  );
