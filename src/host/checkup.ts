// Tries each thing that a config names. It calls nothing but reads, and pins nothing.
import { entityOf } from "../common/capability.ts";
import { isObject } from "../common/json.ts";
import { type Problem, ProblemError, problemsFrom } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import { connect } from "../communication/connect.ts";
import type { Settings } from "../config/types.ts";
import { Model } from "../core/model/model.ts";
import { jsonIn } from "../core/model/text.ts";
import { temporalPlacement } from "../orchestrator/temporal/placement.ts";
import type { ModelSetting } from "../plan/request.ts";
import { memoryPins } from "../registry/memory-pins.ts";
import type { Entity, Registry } from "../registry/types.ts";
import { checkRuleTargets } from "./start.ts";
import { openRegistry, type SharedPins, withPins } from "./wire.ts";

export interface Finding {
  kind: "model" | "entity" | "policy" | "engine";
  name: string;
  /** `warning`: it works, in spite of its problems. */
  status: "ok" | "warning" | "failed" | "off";
  detail: string;
  problems: Problem[];
}

type Subject = Pick<Finding, "kind" | "name">;

/** `work` gives what it found, or throws what is wrong. */
async function finding(subject: Subject, work: () => Promise<Partial<Finding>>): Promise<Finding> {
  try {
    const found = await work();
    return { ...subject, status: found.problems?.length ? "warning" : "ok", detail: "", problems: [], ...found };
  } catch (error) {
    return { ...subject, status: "failed", detail: "", problems: problemsFrom(error) };
  }
}

const count = (n: number): string => n.toLocaleString("en-US");

const question = {
  system: "You reply with one JSON object, and nothing else.",
  messages: [{ role: "user" as const, content: 'Reply with {"ok": true}.' }],
  schema: { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"], additionalProperties: false },
};

async function tryModel(
  setting: ModelSetting,
  { secrets, limits }: Settings,
  stop: AbortSignal,
): Promise<Partial<Finding>> {
  const { tokens: tokensLeft, modelTimeoutMs: timeoutMs } = limits;
  const began = performance.now();
  const signal = AbortSignal.any([stop, AbortSignal.timeout(timeoutMs)]);
  const model = await Model.open(setting, secrets, { tokensLeft, timeoutMs, signal });
  const reply = await model.complete(question);
  if (!reply.ok) throw new ProblemError(reply.problem);
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  await model.askContext();
  const context = `context of ${count(model.contextTokens)} tokens${model.isContextAssumed ? " (assumed)" : ""}`;
  const said = jsonIn(reply.text).json;
  const noJson: Problem = {
    code: "MODEL_NONSENSE",
    cause: `The model ${model.label} did not give the JSON that it was asked for, so it is unlikely to write plans.`,
    remedy: "Use a model that is tuned to follow instructions.",
  };
  return { detail: `replied in ${seconds} s; ${context}`, problems: isObject(said) && "ok" in said ? [] : [noJson] };
}

function entityFindings(registry: Registry): Finding[] {
  const { entities, capabilities } = registry.list(localUser);
  return entities.map(({ name, protocol, status, problems: own }): Finding => {
    const offered = capabilities.filter(({ id }) => entityOf(id) === name);
    const held = offered.filter((capability) => capability.status === "quarantined");
    const problems = [...own, ...(status === "valid" ? held.flatMap((one) => one.problems ?? []) : [])];
    if (status === "disabled") return { kind: "entity", name, status: "off", detail: "disabled", problems: [] };
    if (status !== "valid")
      return { kind: "entity", name, status: "failed", detail: `${protocol}, ${status}`, problems };
    const size = `${count(offered.length)} ${offered.length === 1 ? "capability" : "capabilities"}`;
    const detail = `${protocol}, ${size}${held.length > 0 ? `, ${held.length} quarantined` : ""}`;
    const verdict = held.length > 0 ? "failed" : problems.length > 0 ? "warning" : "ok";
    return { kind: "entity", name, status: verdict, detail, problems };
  });
}

const tryingAddress = (entity: Entity): Entity => ({
  ...entity,
  connect: (context) => connect(entity.endpoint, { ...context, triesAddress: true }),
});

async function tryEntities(settings: Settings, pins: SharedPins, signal: AbortSignal): Promise<Finding[]> {
  const entities = settings.entities.map(tryingAddress);
  const registry = openRegistry({ ...settings, entities }, { ...memoryPins(pins), credentials: pins.credentials });
  signal.addEventListener("abort", () => void registry.close());
  try {
    await registry.discover(localUser);
    const findings = entityFindings(registry);
    const { length } = settings.policy;
    if (length === 0) return findings;
    const rules = await finding({ kind: "policy", name: "policy" }, async () => {
      await checkRuleTargets(settings, registry, localUser, true);
      return { detail: `${length} ${length === 1 ? "rule" : "rules"}` };
    });
    return [...findings, rules];
  } finally {
    await registry.close();
  }
}

async function tryTemporal(engine: NonNullable<Settings["engine"]>): Promise<Partial<Finding>> {
  const placement = temporalPlacement(engine);
  const hasWorkers = await placement.hasWorkers().finally(() => placement.close().catch(() => {}));
  const noWorker: Problem = {
    code: "ENGINE_NO_WORKER",
    cause: `No worker is taking runs from the task queue ${engine.taskQueue}.`,
    remedy: 'Start one with "hostproof worker" and this config.',
  };
  return { detail: engine.temporal, problems: hasWorkers ? [] : [noWorker] };
}

/** The entities are tried with the pins and credentials that runs would use, so they need the engine's database. */
async function tryWithPins(settings: Settings, signal: AbortSignal): Promise<Finding[]> {
  const postgres = { kind: "engine", name: "PostgreSQL", detail: "", problems: [] } satisfies Partial<Finding>;
  try {
    const findings = await withPins(settings, (pins) => tryEntities(settings, pins, signal));
    return settings.engine ? [...findings, { ...postgres, status: "ok" }] : findings;
  } catch (error) {
    if (!settings.engine) throw error;
    return [{ ...postgres, status: "failed", detail: "so no entity was tried", problems: problemsFrom(error) }];
  }
}

/** `signal` ends the tries, and the entities that were started for them. */
export async function checkUp(settings: Settings, signal: AbortSignal): Promise<Finding[]> {
  const { model, engine, secrets } = settings;
  const none = { status: "off", detail: "only written plans and playbook phrases will run" } as const;
  const name = typeof model === "object" ? model.name : (model ?? "none");
  const findings = await Promise.all([
    finding({ kind: "model", name }, async () => (model ? tryModel(model, settings, signal) : none)),
    tryWithPins(settings, signal),
    engine ? finding({ kind: "engine", name: "Temporal" }, () => tryTemporal(engine)) : [],
  ]);
  return secrets.redact(findings.flat());
}
