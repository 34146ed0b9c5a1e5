import { approximate, isObject, type Json, type JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { a2aLimits } from "../../limits/remote.ts";
import { badUrl, LinkError, originOf, parseUrl, refusal } from "../link.ts";
import { jsonIn } from "../output.ts";
import { signInNeeded } from "../remote-outcomes.ts";
import type { A2aEndpoint, Offer, Profile } from "../types.ts";

export interface Card {
  /** With pinned keys, only what was signed. */
  content: JsonObject;
  /** The configured URL. */
  home: URL;
  /** `named`: the URL is the card's own. `below`: the card is under the URL's path. `root`: it is the host's. */
  found: "named" | "below" | "root";
}

const wellKnown = ["/.well-known/agent-card.json", "/.well-known/agent.json"];

/** Throws a LinkError. */
export async function fetchCard(
  endpoint: A2aEndpoint,
  entity: string,
  fetch: typeof globalThis.fetch,
  signal: AbortSignal,
): Promise<Card> {
  const home = parseUrl(endpoint.url);
  if (!home) throw badUrl(entity, "http or https");
  home.username = home.password = "";
  let problem: Problem | undefined;
  for (const [path, found] of placesOf(home)) {
    const url = Object.assign(new URL(home), { pathname: path });
    const headers = { accept: "application/json", "a2a-version": endpoint.version ?? "1.0" };
    const response = await fetch(url, { headers, signal });
    const content = await readCard(response, entity);
    if (content) return { content: await trusted(content, endpoint, entity), home, found };
    if (response.status === 401 || response.status === 403) problem = signInNeeded(entity, `HTTP ${response.status}`);
    else if (response.status >= 500) problem ??= unavailable(entity, response.status);
  }
  throw new LinkError("unsent", problem ?? noCard(entity, home));
}

function placesOf({ pathname }: URL): [string, Card["found"]][] {
  if (pathname.endsWith(".json")) return [[pathname, "named"]];
  const base = pathname.replace(/\/+$/, "");
  const below = wellKnown.map((path): [string, Card["found"]] => [base + path, "below"]);
  if (base === "") return below;
  return [...below, [pathname, "named"], ...wellKnown.map((path): [string, Card["found"]] => [path, "root"])];
}

async function readCard(response: Response, entity: string): Promise<JsonObject | undefined> {
  if (!response.ok || /event-stream/.test(response.headers.get("content-type") ?? "")) {
    await response.body?.cancel().catch(() => {});
    return undefined;
  }
  const text = await response.text();
  if (Buffer.byteLength(text) > a2aLimits.cardBytesMax) {
    const cause = `The Agent Card of ${entity} is larger than ${a2aLimits.cardBytesMax} bytes.`;
    throw refusal("AGENT_CARD_INVALID", cause, "Ask the agent's owner to shorten it.");
  }
  // Doubles, as a signature over the card takes its numbers.
  const card = approximate(jsonIn(text) ?? null);
  const marked = isObject(card) && ["skills", "supportedInterfaces", "capabilities"].some((field) => field in card);
  return marked ? card : undefined;
}

async function trusted(card: JsonObject, { keys }: A2aEndpoint, entity: string): Promise<JsonObject> {
  if (!keys?.length) return card;
  const { signedContent } = await import("./signature.ts");
  return signedContent(card, keys, entity);
}

const noCard = (entity: string, home: URL): Problem => ({
  code: "AGENT_CARD_MISSING",
  cause: `${entity} serves no Agent Card at ${originOf(home)}.`,
  remedy: `Set its url to where ${wellKnown[0]} is served from, or to the card's full URL.`,
});

const unavailable = (entity: string, status: number): Problem => ({
  code: "ENTITY_UNREACHABLE",
  cause: `${entity} answered HTTP ${status} when asked for its Agent Card.`,
  remedy: "Check the agent's own log, then try again.",
});

export const textOf = (value: Json | undefined): string => (typeof value === "string" ? value.trim() : "");
export const objectsOf = (value: Json | undefined): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];
const textsOf = (value: Json | undefined): string[] => (Array.isArray(value) ? value.map(textOf).filter(Boolean) : []);

/** A card that lists this extension takes part in the delegation chain. */
export const delegationExtension = "urn:hostproof:delegation:1";

export const extensionsOf = ({ capabilities }: JsonObject): JsonObject[] =>
  objectsOf(isObject(capabilities) ? capabilities.extensions : undefined);

/** A skill has no schema of its own, so every skill takes a message's two kinds of part. */
const messageSchema: JsonObject = {
  type: "object",
  properties: {
    text: { type: "string", description: "What to do, in words." },
    data: { description: "Structured input: any JSON value." },
  },
  additionalProperties: false,
  minProperties: 1,
};

export function profileOf({ content }: Card, entity: string): Profile {
  const warnings: Problem[] = [];
  const warn = (code: string, cause: string, remedy: string): void => void warnings.push({ code, cause, remedy });
  const offers: Offer[] = [];
  for (const skill of objectsOf(content.skills)) {
    const name = textOf(skill.id) || textOf(skill.name);
    if (name) offers.push({ name, description: describeSkill(skill), effect: "write", inputSchema: messageSchema });
    else warn("AGENT_CARD_INVALID", `A skill of ${entity} has no id, and is left out.`, "Ask its owner to add one.");
  }
  if (offers.length === 0) {
    warn("AGENT_CARD_INVALID", `The Agent Card of ${entity} lists no skill to call.`, "Ask its owner to list one.");
  }
  const required = extensionsOf(content)
    .filter(({ uri, required }) => required === true && uri !== delegationExtension)
    .map(({ uri }) => textOf(uri));
  if (required.length > 0) {
    const cause = `${entity} requires extensions that hostproof does not implement: ${required.join(", ")}.`;
    warn("EXTENSION_REQUIRED", cause, "If your plans supply what they need, name them in an A2A-Extensions header.");
  }
  return { description: textOf(content.description) || textOf(content.name), offers, warnings };
}

function describeSkill(skill: JsonObject): string {
  const [tags, examples] = [textsOf(skill.tags), textsOf(skill.examples)];
  return [
    textOf(skill.description) || textOf(skill.name),
    tags.length > 0 && `Tags: ${tags.join(", ")}`,
    examples.length > 0 && `Examples: ${examples.join(" | ")}`,
  ]
    .filter(Boolean)
    .join("\n");
}
