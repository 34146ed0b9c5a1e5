// What is checked before a run exists. A problem here means that nothing ran and nothing was journalled.

import { entityOf, matchesPattern, primitives } from "../common/capability.ts";
import { type Attachment, attachmentOf } from "../common/file.ts";
import { isContainer, type JsonObject, jsonOf } from "../common/json.ts";
import { messageOf, type Problem, ProblemError } from "../common/problem.ts";
import { inTurns } from "../common/slices.ts";
import { didYouMean } from "../common/suggest.ts";
import { localUser } from "../common/user.ts";
import { serversOfGateway } from "../config/gateway.ts";
import type { Settings } from "../config/types.ts";
import { journalVersion, type Start } from "../journal/entry.ts";
import { kernelVersion } from "../kernel/step.ts";
import type { KernelSettings } from "../kernel/vocabulary.ts";
import { type RunLimits, runtimeLimits } from "../limits/run.ts";
import { readingPlan } from "../plan/format.ts";
import { hostCapabilities } from "../plan/host-steps.ts";
import { bindInputs } from "../plan/inputs.ts";
import type { Asked, ModelSetting } from "../plan/request.ts";
import { inlinePlaybooks } from "../plan/sub-plans.ts";
import type { Locate, Plan, Playbook, Rule } from "../plan/types.ts";
import { findMistakes } from "../policy/admission.ts";
import { delegationSettings, narrowLimits } from "../policy/delegation.ts";
import { patternsOf } from "../policy/rules.ts";
import { mayCall, playbooksWithin } from "../policy/scopes.ts";
import type { Registry } from "../registry/types.ts";
import type { RunOptions } from "./types.ts";

/** What a calling agent or host sent with its request. */
export type Caller = Pick<Start, "delegation" | "trace">;

function refuse(code: string, cause: string, remedy: string): never {
  throw new ProblemError({ code, cause, remedy });
}

function refuseAny(problems: Problem[]): void {
  if (problems.length > 0) throw new ProblemError(problems);
}

export function withoutKey(model: ModelSetting | undefined): ModelSetting | undefined {
  if (typeof model !== "object") return model;
  const { apiKey: _key, headers: _headers, ...rest } = model;
  return rest;
}

export function checkUser({ users }: Settings, user: string): string {
  if (user === localUser || Object.hasOwn(users, user)) return user;
  return refuse(
    "USER_UNKNOWN",
    `There is no user "${user}".`,
    `Add them to the config's users.${didYouMean(user, Object.keys(users))}`,
  );
}

export const kernelSettingsOf = (limits: RunLimits, dryRun = false): KernelSettings => ({
  concurrency: limits.concurrency,
  questionsMax: limits.questions,
  repairsMax: limits.repairs,
  replansMax: limits.replans,
  roundsMax: limits.rounds,
  callQuestionsMax: runtimeLimits.callQuestions,
  crashRetriesMax: runtimeLimits.crashRetries,
  callsMax: limits.calls,
  timed: limits.timeMs !== undefined,
  dryRun,
});

export const formulasOf = (rules: readonly Rule[]): Start["formulas"] =>
  rules.flatMap(({ name, formula }, position) =>
    formula === undefined ? [] : [{ id: name ?? `rule ${position + 1}`, text: formula }],
  );

const scopesOf = ({ users }: Settings, user: string): string[] | undefined =>
  user === localUser ? undefined : users[user]?.scopes;

export async function prepareStart(
  settings: Settings,
  registry: Registry,
  run: string,
  options: RunOptions & Caller & { locate?: Locate },
): Promise<{ start: Start; attachments: Attachment[] }> {
  const user = checkUser(settings, options.user ?? localUser);
  const scopes = scopesOf(settings, user);
  const { inputs, attachments } = await readInputs(options.inputs ?? {}, settings.limits);
  const asked = await readAsked(options, inputs);
  const written = asked.plan
    ? inlinePlaybooks({ plan: asked.plan, locate: options.locate }, playbooksWithin(scopes, settings.playbooks))
    : findPlaybook(settings, asked.playbook);
  asked.plan &&= written?.plan;
  await Promise.all([
    checkRuleTargets(settings, registry, user),
    written && checkWritten(written, inputs, registry, { user, scopes }),
  ]);
  return { start: startOf(settings, run, asked, options), attachments };
}

/** `user` must have been checked. */
export function startOf(settings: Settings, run: string, asked: Asked, options: RunOptions & Caller): Start {
  const { user = localUser } = options;
  const scopes = scopesOf(settings, user);
  const { name: host } = settings;
  const { delegation, trace } = options;
  const limits = delegation ? narrowLimits(settings.limits, host, delegation, Date.now()) : settings.limits;
  const placed = { host, delegation, limits, scopes };
  return {
    journal: journalVersion,
    kernel: kernelVersion,
    run,
    user,
    session: options.session === undefined ? undefined : String(options.session),
    host,
    delegation,
    limits,
    scopes,
    trace,
    asked,
    yes: options.yes || undefined,
    stream: options.stream || undefined,
    taskQueue: settings.engine?.hasCode ? settings.engine.taskQueue : undefined,
    model: withoutKey(settings.model),
    formulas: formulasOf(settings.policy),
    settings: Object.assign(kernelSettingsOf(limits, options.dryRun === true), delegationSettings(placed)),
  };
}

async function readAsked(
  { request, playbook, plan, noPlaybooks, locate }: RunOptions & { locate?: Locate },
  inputs: JsonObject,
): Promise<Asked> {
  if (plan !== undefined && playbook !== undefined)
    refuse("USAGE", "Both a plan and a playbook were given.", "Give one of them.");
  const worded = typeof request === "string" && request.trim() !== "";
  if (plan === undefined && playbook === undefined && !worded) {
    refuse("USAGE", "There is nothing to run.", "Give a request in words, a playbook or a plan.");
  }
  if (worded && request.length > runtimeLimits.requestChars) {
    const cause = `The request has ${request.length} characters, and the limit is ${runtimeLimits.requestChars}.`;
    refuse("LIMIT_REQUEST", cause, "Put long text in a file that a tool can read, or pass it as an input.");
  }
  return {
    request: worded ? request : undefined,
    playbook,
    plan: plan === undefined ? undefined : await inTurns(readingPlan(plan, locate)),
    inputs,
    noPlaybooks: noPlaybooks || undefined,
  };
}

/** The `File`s and `Blob`s within a value. */
function blobsIn(value: unknown, seen = new Set<unknown>()): Blob[] {
  if (value instanceof Blob) return [value];
  if (!isContainer(value) || value instanceof Uint8Array || seen.has(value)) return [];
  seen.add(value);
  return Object.values(value).flatMap((item) => blobsIn(item, seen));
}

/** A copy, as the journal will give it back, in which a file stands as its value. */
export async function readInputs(
  given: unknown,
  { outputBytes }: RunLimits,
): Promise<{ inputs: JsonObject; attachments: Attachment[] }> {
  const remedy = "Give a mapping from names to JSON values.";
  if (typeof given !== "object" || Array.isArray(given))
    refuse("INPUT_INVALID", "The inputs are not a mapping.", remedy);
  const attachments: Attachment[] = [];
  const attach = (bytes: Uint8Array, about?: { name?: string; type?: string }): Attachment["file"] => {
    attachments.push(attachmentOf(bytes, about));
    return (attachments.at(-1) as Attachment).file;
  };
  let inputs: JsonObject;
  try {
    const files = new Map<unknown, Attachment["file"]>();
    for (const blob of blobsIn(given)) files.set(blob, attach(new Uint8Array(await blob.arrayBuffer()), blob));
    const withFiles = files.size === 0 ? given : replaced(given, files);
    inputs = jsonOf(withFiles, (bytes) => attach(Uint8Array.from(bytes))) as JsonObject;
  } catch (error) {
    return refuse("INPUT_INVALID", `The inputs are not JSON (${messageOf(error).split("\n")[0]}).`, remedy);
  }
  const large = attachments.find(({ file }) => file.size > outputBytes)?.file;
  if (large)
    refuse("LIMIT_FILE", `The file ${large.name} is larger than ${outputBytes} bytes.`, "Raise limits.outputBytes.");
  return { inputs, attachments };
}

function replaced(value: unknown, files: Map<unknown, unknown>): unknown {
  if (files.has(value)) return files.get(value);
  if (Array.isArray(value)) return value.map((item) => replaced(item, files));
  if (!isContainer(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, replaced(item, files)]));
}

export function findPlaybook({ playbooks }: Settings, name: string | undefined): Playbook | undefined {
  if (name === undefined) return undefined;
  const names = playbooks.map((playbook) => playbook.name);
  const remedy =
    names.length > 0
      ? `The playbooks are ${names.slice(0, 20).join(", ")}.`
      : "Name a folder of plans under playbooks in the config.";
  return (
    playbooks[names.indexOf(name)] ??
    refuse("PLAYBOOK_UNKNOWN", `There is no playbook "${name}".`, remedy + didYouMean(String(name), names))
  );
}

async function checkWritten(
  { plan, locate }: { plan: Plan; locate?: Locate },
  inputs: JsonObject,
  registry: Registry,
  applicant: { user: string; scopes?: string[] },
): Promise<void> {
  const { mistakes } = await findMistakes(plan, registry, { ...applicant, locate });
  refuseAny([...mistakes, ...bindInputs(plan, inputs, "user").problems]);
}

/** A rule with a misspelt capability would guard nothing, in silence. */
export async function checkRuleTargets(
  settings: Settings,
  registry: Registry,
  user: string,
  offline = false,
): Promise<void> {
  const { policy, locate } = settings;
  const patterns = policy.map(patternsOf);
  if (patterns.every((ofRule) => ofRule.length === 0)) return;
  const fits = (pattern: string, entity: string): boolean => matchesPattern(entityOf(pattern), entity);
  const named = settings.entities
    .map(({ name }) => name)
    .filter((name) => patterns.flat().some((pattern) => fits(pattern, name)));
  if (!offline) await registry.discover(user, named);
  const { entities, capabilities } = registry.list(user);
  const ids = [...capabilities.map(({ id }) => id), ...hostCapabilities.keys()];
  const isUnseen = ({ name, status }: (typeof entities)[number]): boolean =>
    status !== "valid" && !(status === "unchecked" && ids.some((id) => entityOf(id) === name));
  const unseen = entities.filter(isUnseen);
  const shown = ids.filter((id) => mayCall(settings.users[user]?.scopes, id));
  // The lock does not say which servers have resources or prompts.
  if (offline) ids.push(...serversOfGateway(settings).flatMap((name) => primitives.map((one) => `${name}/${one}`)));
  const unmatched = (pattern: string): boolean =>
    !ids.some((id) => matchesPattern(pattern, id)) && !unseen.some(({ name }) => fits(pattern, name));
  refuseAny(
    patterns.flatMap((ofRule, position) =>
      ofRule.filter(unmatched).map((pattern) => ({
        code: "RULE_UNMATCHED",
        ...locate(["policy", position]),
        cause: `This rule names "${pattern}", which matches no capability, so it would guard nothing.`,
        remedy: `Correct or remove it. "hostproof registry list" shows the capabilities.${didYouMean(pattern, shown)}`,
      })),
    ),
  );
}
