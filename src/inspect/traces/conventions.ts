// What a span means, in the GenAI, MCP, A2A and OpenInference conventions, and in those of a few frameworks.
import { hash } from "node:crypto";
import type { Effect } from "../../common/capability.ts";
import { canonical, isObject, type Json, type JsonObject } from "../../common/json.ts";
import { a2aPurposeOf, taskStateOf } from "./formats/a2a-log.ts";
import { type Observed, outcomeOf } from "./outcome.ts";
import { embedded } from "./scan.ts";
import { firstOf, type Span } from "./span.ts";

/** `chain` is a workflow or a part of one. `rpc` is an MCP or A2A request that calls no tool and sends no message. */
export type Role = "tool" | "agent" | "chain" | "model" | "rpc";

export interface Meaning {
  role: Role;
  /** The tool's or the agent's name. */
  subject?: string;
  /** `subject` is only the span's or the service's name, which two agents may share. */
  isGuess?: true;
  agentId?: string;
  protocol?: "mcp" | "a2a";
  /** The MCP or A2A method. */
  method?: string;
  /** The server's name or address, as the span gives it. */
  server?: string;
  /** `entity/name` */
  capability?: string;
  effect?: Effect;
  callId?: string;
  task?: string;
  session?: string;
  user?: string;
  /** A hash of the arguments. */
  print?: string;
  /** The same without their idempotency key, if they have one. */
  keylessPrint?: string;
  /** The arguments may have been cut short or masked, so equal hashes prove nothing. */
  isBlurred?: true;
  args?: JsonObject;
  outcome: Observed;
}

const roles = new Map<string, Role>([
  ...["execute_tool", "tool", "ai.toolcall"].map((name) => [name, "tool"] as const),
  ...["invoke_agent", "agent"].map((name) => [name, "agent"] as const),
  ...[
    "invoke_workflow",
    "chain",
    "workflow",
    "ai.generatetext",
    "ai.streamtext",
    "ai.generateobject",
    "ai.streamobject",
  ].map((name) => [name, "chain"] as const),
  ...["chat", "generate_content", "text_completion", "call_llm", "llm"].map((name) => [name, "model"] as const),
]);

const roleKeys = ["gen_ai.operation.name", "openinference.span.kind", "ai.operationId", "traceloop.span.kind"];
const argumentKeys = [
  ...["gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "tool_arguments"],
  ...["ai.toolCall.args", "ai.toolCall.input", "input.value", "traceloop.entity.input", "gen_ai.input.messages"],
];
const resultKeys = [
  ...["gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result"],
  ...["gen_ai.output", "output.value"],
];

export const printOf = (text: string): string => hash("sha256", text, "base64url").slice(0, 12);

export const isMasked = (text: string): boolean => /redacted|\*{3}|masked|not serializable|truncated/i.test(text);

function recorded({ attributes }: Span, keys: readonly string[]): Json | undefined {
  const key = keys.find((key) => (attributes.get(key) ?? "") !== "");
  return key === undefined ? undefined : embedded(attributes.get(key));
}

function readArguments(span: Span, meaning: Meaning): void {
  const args = recorded(span, argumentKeys);
  // With content capture off, Google's ADK writes {} for the arguments and for the result.
  const isWithheld =
    isObject(args) && Object.keys(args).length === 0 && span.attributes.get(resultKeys[1] as string) === "{}";
  if (args === undefined || isWithheld) return;
  const text = canonical(args);
  meaning.print = printOf(text);
  const isCut = typeof args === "string" && /^[{[]/.test(args) && !/[}\]]$/.test(args);
  if (isCut || isMasked(text)) meaning.isBlurred = true;
  if (isObject(args)) meaning.args = args;
}

function methodOf({ attributes, name }: Span): Pick<Meaning, "protocol" | "method"> | undefined {
  const [word = ""] = name.split(" ", 1);
  const mcp = firstOf(attributes, "mcp.method.name") ?? (word === "tools/call" ? word : undefined);
  if (mcp) return { protocol: "mcp", method: mcp };
  const rpc = firstOf(attributes, "rpc.method") ?? word;
  // `SendMessage` alone could be any API's, such as a queue's.
  const isA2a = a2aPurposeOf(rpc) && (rpc.includes("/") || attributes.has("a2a.task.id"));
  const isPython = /^a2a\.client\..*\.send_message(_streaming)?$/.test(name);
  const a2a = firstOf(attributes, "a2a.method.name") ?? (isA2a ? rpc : isPython ? "SendMessage" : undefined);
  return a2a ? { protocol: "a2a", method: a2a } : undefined;
}

function roleOf({ attributes, name }: Span, rpc: ReturnType<typeof methodOf>): Role | undefined {
  if (rpc?.protocol === "a2a") return a2aPurposeOf(rpc.method ?? "") === "send" ? "agent" : "rpc";
  if (rpc) return rpc.method === "tools/call" ? "tool" : rpc.method?.startsWith("notifications/") ? undefined : "rpc";
  for (const key of roleKeys) {
    const role = roles.get(firstOf(attributes, key)?.toLowerCase() ?? "");
    if (role) return role;
  }
  const [, operation = ""] = /^(execute_tool|invoke_agent) ./.exec(name) ?? [];
  return roles.get(operation) ?? (attributes.has("gen_ai.request.model") ? "model" : undefined);
}

function readTool({ attributes, name }: Span, meaning: Meaning): void {
  meaning.subject =
    firstOf(
      attributes,
      "gen_ai.tool.name",
      "mcp.tool.name",
      "tool.name",
      "ai.toolCall.name",
      "traceloop.entity.name",
    ) ?? name.replace(/^(execute_tool|tools\/call) /, "");
  if (/mcp/i.test(firstOf(attributes, "gen_ai.tool.type") ?? "")) meaning.protocol = "mcp";
}

function readAgent({ attributes, name, service, side }: Span, meaning: Meaning): void {
  const named = firstOf(attributes, "gen_ai.agent.name", "agent.name") ?? /^invoke_agent \[?(.+?)\]?$/.exec(name)?.[1];
  meaning.agentId = firstOf(attributes, "gen_ai.agent.id");
  meaning.subject = named ?? meaning.agentId;
  if (attributes.has("a2a.task.id") && side !== "internal") meaning.protocol = "a2a";
  if (meaning.subject !== undefined) return;
  const isGeneric = meaning.method !== undefined || name === "invoke_agent";
  const guess = isGeneric ? (side === "server" ? service : undefined) : (/\[(.+)\]$/.exec(name)?.[1] ?? name);
  if (guess) Object.assign(meaning, { subject: guess, isGuess: true });
}

function serverOf({ attributes, side, service }: Span): string | undefined {
  const named = firstOf(attributes, "mcp.server.name", "fastmcp.server.name", "peer.service", "service.peer.name");
  if (named || side === "server") return named ?? service;
  const [address, port] = [firstOf(attributes, "server.address"), firstOf(attributes, "server.port")];
  return address && port ? `${address}:${port}` : address;
}

/** Undefined for a span that says nothing of agents, such as an HTTP request or a query. */
export function meaningOf(span: Span): Meaning | undefined {
  const { attributes } = span;
  const rpc = methodOf(span);
  const role = roleOf(span, rpc);
  // Google's ADK sums up parallel calls in one more span.
  if (!role || span.name.startsWith("execute_tool (merged")) return undefined;
  const state = role === "agent" ? taskStateOf(attributes.get("a2a.task.state")) : undefined;
  const meaning: Meaning = {
    role,
    outcome: outcomeOf(span, role === "tool" ? recorded(span, resultKeys) : undefined, state),
  };
  if (role === "model") return meaning;
  const found = {
    ...rpc,
    server: serverOf(span),
    callId: firstOf(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id", "a2a.message.id"),
    task: firstOf(attributes, "a2a.task.id"),
    session: firstOf(attributes, "gen_ai.conversation.id", "session.id"),
    user: firstOf(attributes, "user.id", "enduser.id"),
  };
  for (const [key, value] of Object.entries(found)) if (value !== undefined) Reflect.set(meaning, key, value);
  if (role === "tool") readTool(span, meaning);
  if (role === "agent") readAgent(span, meaning);
  if (role === "tool" || role === "agent") readArguments(span, meaning);
  return meaning;
}
