// One delivery to a webhook. It is acknowledged only once its run or event is on disk, so the sender's retry loses none.
import { randomUUID } from "node:crypto";
import { isObject, type Json } from "../../common/json.ts";
import { isJsonNumber } from "../../common/number.ts";
import { ProblemError, problemsFrom } from "../../common/problem.ts";
import { checkSignature, type Delivery } from "../../communication/webhooks.ts";
import type { Webhook } from "../../config/triggers.ts";
import { noticeIdPrefix } from "../../host/notices/notice.ts";
import { sha256 } from "../../journal/chain.ts";
import { evaluate, evaluateCondition } from "../../plan/expression/interpret.ts";
import { ExpressionError } from "../../plan/expression/parse.ts";
import { parseBare } from "../../plan/expression/template.ts";
import { kindOf, Meter, spliced } from "../../plan/expression/values.ts";
import type { Firing } from "../../store/firings.ts";
import { readJsonBytes } from "../http/json.ts";
import type { RunService } from "../service.ts";
import { announceFailure, evaluateFor, inputsOf, startFiring } from "./firing.ts";

export interface Receipt {
  /** `repeated`: its key had come before. `ignored`: the trigger is not for it. */
  status: "started" | "delivered" | "repeated" | "ignored";
  run?: string;
}

type Variables = { body: Json; headers: Delivery["headers"] };

/** Whoever reads a run's inputs must not learn how to send a delivery. */
const credentialHeaders = /^(.*authorization|cookie|.*signature.*)$/;

function bodyOf({ signature }: Webhook, { headers, bytes }: Delivery): Json {
  // GitHub's default is a form, whose one field holds the JSON.
  const isForm = signature === "github" && headers["content-type"]?.startsWith("application/x-www-form-urlencoded");
  const payload = isForm ? new URLSearchParams(Buffer.from(bytes).toString()).get("payload") : null;
  return readJsonBytes(payload === null ? bytes : Buffer.from(payload));
}

/** What the sender calls this delivery, and calls it again when it retries. */
function senderIdOf({ signature }: Webhook, { body, headers }: Variables): string | undefined {
  if (signature === "stripe") return isObject(body) && typeof body.id === "string" ? body.id : undefined;
  return headers[{ standard: "webhook-id", github: "x-github-delivery", bearer: "idempotency-key" }[signature]];
}

function keyOf(trigger: Webhook, source: string, variables: Variables): string {
  return evaluateFor(trigger, "key", () => {
    const key = evaluate(parseBare(source), variables, new Meter());
    if (isJsonNumber(key) || (typeof key === "string" && key !== "")) return spliced(key);
    const hint = "A key is text or a number. To take only some deliveries, give the trigger an if.";
    throw new ExpressionError(`it gives ${key === "" ? "empty text" : kindOf(key)}`, hint, source);
  });
}

function isWanted(trigger: Webhook, variables: Variables): boolean {
  // GitHub sends this when a webhook is made, whatever events it is for.
  if (trigger.signature === "github" && variables.headers["x-github-event"] === "ping") return false;
  const { if: condition } = trigger;
  if (condition === undefined) return true;
  return evaluateFor(trigger, "if", () => evaluateCondition(parseBare(condition), variables, new Meter()));
}

/** A notice may come back as a delivery. Counting that keeps runs and their notices from going round for ever. */
function hopsOf({ body, headers }: Variables): number | undefined {
  if (!headers["webhook-id"]?.startsWith(noticeIdPrefix)) return undefined;
  return (isObject(body) && typeof body.hops === "number" ? body.hops : 0) + 1;
}

async function act(service: RunService, trigger: Webhook, key: string, variables: Variables): Promise<Receipt> {
  const { name, event, user, inputs } = trigger;
  const id = sha256(key);
  if (event === undefined) {
    const { run, repeated } = await startFiring(service, trigger, id, variables, hopsOf(variables));
    return { status: repeated ? "repeated" : "started", run };
  }
  const data = inputs ? inputsOf(trigger, variables) : variables.body;
  const { status } = await service.host.signal(event, key, data, { user, id: `${name} ${id}`, detached: true });
  return { status: status === "repeated" ? status : "delivered" };
}

/** Throws what the sender is to be told. A delivery that is signed and starts nothing is recorded, and is a notice. */
export async function receive(service: RunService, trigger: Webhook, delivery: Delivery): Promise<Receipt> {
  const forged = checkSignature(trigger.signature, trigger.secrets, delivery);
  if (forged) throw new ProblemError(forged);
  const { store, settings } = service.host;
  const at = new Date().toISOString();
  let id = sha256(delivery.bytes);
  try {
    const headers = Object.entries(delivery.headers).filter(([name]) => !credentialHeaders.test(name));
    const variables = { body: bodyOf(trigger, delivery), headers: Object.fromEntries(headers) };
    if (!isWanted(trigger, variables)) return { status: "ignored" };
    // With no id, a signed body stands for itself. A bearer's caller may well mean the same body twice.
    const unnamed = trigger.signature === "bearer" ? randomUUID() : id;
    const key =
      trigger.key === undefined ? senderIdOf(trigger, variables) || unnamed : keyOf(trigger, trigger.key, variables);
    id = sha256(key);
    const receipt = await act(service, trigger, key, variables);
    const { status, run } = receipt;
    if (status === "started" || status === "delivered")
      await store.firings.record(trigger.name, id, { at, status, run });
    return receipt;
  } catch (error) {
    const problems = settings.secrets.redact(problemsFrom(error));
    const [problem] = problems;
    if (!problem?.code.startsWith("STORE_") && !(await store.firings.find(trigger.name, id))) {
      const firing: Firing = { at, status: "failed", problem };
      const reason = `a delivery of ${at} was refused (${problem?.code}).`;
      await store.firings.record(trigger.name, id, firing, announceFailure(service, trigger, id, reason));
    }
    throw error instanceof ProblemError ? new ProblemError(problems) : error;
  }
}
