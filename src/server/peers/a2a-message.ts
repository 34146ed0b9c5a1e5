// What an A2A message asks for.
import type { Message, SendMessageRequest } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, RequestMalformedError } from "@a2a-js/sdk/errors";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import type { RunOptions } from "../../host/types.ts";
import { sha256 } from "../../journal/chain.ts";
import { peerLimits } from "../../limits/peers.ts";
import { requestSkill } from "./skills.ts";

export interface Sent {
  message: Message;
  /** The parts of each kind, put together. */
  text: string;
  data: Json[];
  /** No HTTP header holds a line break, so it cannot be mistaken for an `Idempotency-Key`. */
  key: string;
  /** The caller's, or one that a repeat of this message gets again. */
  contextId: string;
}

/** Throws the protocol's own errors. */
export function readSent({ message }: SendMessageRequest): Sent {
  if (!message?.messageId) throw new RequestMalformedError("A message with a messageId is required.");
  if ([message.messageId, message.contextId ?? ""].some((id) => id.length > peerLimits.nameChars))
    throw new RequestMalformedError(`A messageId or contextId may have ${peerLimits.nameChars} characters.`);
  const contents = message.parts.map(({ content }) => content);
  if (contents.some((content) => content?.$case === "raw" || content?.$case === "url"))
    throw new ContentTypeNotSupportedError("This agent takes text and data parts, and no files.");
  const key = `a2a\n${message.messageId}`;
  return {
    message,
    text: contents.flatMap((content) => (content?.$case === "text" ? [content.value] : [])).join("\n"),
    data: contents.flatMap((content) => (content?.$case === "data" ? [content.value as Json] : [])),
    key,
    contextId: message.contextId || sha256(key).slice(0, 32),
  };
}

export function askedIn({ message, text, data, contextId }: Sent, metadata: unknown): RunOptions {
  const skill: unknown = message.metadata?.skill ?? (isObject(metadata) ? metadata.skill : undefined);
  const [inputs = {}, ...more] = data;
  if (more.length > 0 || !isObject(inputs)) {
    const remedy = "Send one data part, with an object that maps the names of inputs to their values.";
    throw new ProblemError({ code: "INPUT_INVALID", cause: "The message's data is not one object.", remedy });
  }
  const playbook = skill === undefined || skill === requestSkill.name ? undefined : String(skill);
  return { request: text || undefined, playbook, inputs: inputs as JsonObject, session: contextId };
}

export const answerIn = ({ text, data }: Sent): Json => (data.length > 0 ? (data[0] as Json) : text);
