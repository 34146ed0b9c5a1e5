// What the parts of an agent's messages and artifacts hold, and which of them are no answer.
import type { Message, Part } from "@a2a-js/sdk";
import { type Json, stringifyJson, unmask } from "../../common/json.ts";

export const dataIn = (parts: Part[]): Json[] =>
  parts.flatMap(({ content }) => (content?.$case === "data" ? [unmask(content.value)] : []));

export const textsIn = (parts: Part[]): string[] =>
  parts.flatMap(({ content }) => (content?.$case === "text" ? [String(unmask(content.value))] : []));

export const isFile = ({ content }: Part): boolean => content?.$case === "raw" || content?.$case === "url";

/** A2A has no marks of its own. Frameworks put the same few behind a prefix: `adk_thought`, `kagent.dev/a2a/thought`. */
const marks = ({ metadata }: Pick<Part, "metadata">, name: string): unknown[] =>
  Object.entries(metadata ?? {}).flatMap(([key, value]) => (key.split(/[_./]/).at(-1) === name ? [value] : []));

/** Google's ADK and kagent set `thought`, and Pydantic AI sets `type`. */
export const isThought = (marked: Pick<Part, "metadata">): boolean =>
  marks(marked, "thought").includes(true) || ["thinking", "reasoning"].includes(marked.metadata?.type);

const toolSteps: unknown[] = ["function_call", "function_response", "executable_code", "code_execution_result"];

/** A record of the agent's own use of a tool. */
export const isToolStep = (part: Part): boolean => marks(part, "type").some((type) => toolSteps.includes(type));

/** A piece of a draft, which ADK sends again whole. */
export const isDraft = (part: Part): boolean => marks(part, "partial").includes(true);

export const wordsIn = (parts: Part[]): string =>
  [textsIn(parts).join("\n"), ...dataIn(parts).map((data) => stringifyJson(data))].filter(Boolean).join("\n");

/** What a message says, for a person. */
export const wordsOf = (message: Message | undefined): string =>
  wordsIn((message?.parts ?? []).filter((part) => !isThought(part)));
