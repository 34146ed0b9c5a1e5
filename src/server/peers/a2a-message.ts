// What an A2A message asks for.
import type { Message, SendMessageRequest } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, RequestMalformedError } from "@a2a-js/sdk/errors";
import { attachmentOf, isFileValue } from "../../common/file.ts";
import { isObject, type Json, type JsonObject, textOf, unmask } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import type { RunOptions } from "../../host/types.ts";
import { sha256 } from "../../journal/chain.ts";
import { peerLimits } from "../../limits/peers.ts";
import { requestSkill } from "./skills.ts";

interface SentFile {
  /** The input that the part's metadata names. */
  input: unknown;
  hash: string;
  upload: { name?: string; type: string; base64: string };
}

export interface Sent {
  message: Message;
  /** The parts of each kind, put together. */
  text: string;
  data: Json[];
  files: SentFile[];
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
  if (contents.some((content) => content?.$case === "url"))
    throw new ContentTypeNotSupportedError("This agent takes a file as bytes, and fetches no URL.");
  const files = message.parts.flatMap(({ content, filename, mediaType, metadata }): SentFile[] => {
    if (content?.$case !== "raw") return [];
    const upload = {
      ...(filename && { name: filename }),
      type: mediaType,
      base64: Buffer.from(content.value).toString("base64"),
    };
    return [{ input: metadata?.input, hash: attachmentOf(content.value).file.hash, upload }];
  });
  if (files.length > 0 && message.taskId) throw new ContentTypeNotSupportedError("An answer cannot hold a file.");
  const key = `a2a\n${message.messageId}`;
  return {
    message,
    text: contents.flatMap((content) => (content?.$case === "text" ? [textOf(unmask(content.value))] : [])).join("\n"),
    data: contents.flatMap((content) => (content?.$case === "data" ? [unmask(content.value as Json)] : [])),
    files,
    key,
    contextId: message.contextId || sha256(key).slice(0, 32),
  };
}

export function askedIn(
  { message, text, data, contextId }: Sent,
  metadata: unknown,
): RunOptions & { inputs: JsonObject } {
  const skill: unknown = message.metadata?.skill ?? (isObject(metadata) ? metadata.skill : undefined);
  const [inputs = {}, ...more] = data;
  if (more.length > 0 || !isObject(inputs)) {
    const remedy = "Send one data part, with an object that maps the names of inputs to their values.";
    throw new ProblemError({ code: "INPUT_INVALID", cause: "The message's data is not one object.", remedy });
  }
  const playbook = skill === undefined || skill === requestSkill.name ? undefined : textOf(unmask(skill as Json));
  return { request: text || undefined, playbook, inputs, session: contextId };
}

/**
 * Gives each file part to one of the inputs `names`: the one that its metadata names, that holds its description, or
 * that it is named after; or else to the first that has no value yet.
 */
export function withFileParts(inputs: JsonObject, { files }: Sent, names: readonly string[]): JsonObject {
  const placed = new Map<string, SentFile>();
  const describes = (value: Json | undefined, { hash }: SentFile): boolean => isFileValue(value) && value.hash === hash;
  const matchers: ((name: string, file: SentFile) => boolean)[] = [
    (name, file) => file.input === name,
    (name, file) => describes(inputs[name], file),
    (name, file) => file.upload.name === name && !Object.hasOwn(inputs, name),
    (name, file) => file.input === undefined && !Object.hasOwn(inputs, name) && ![...placed.values()].includes(file),
  ];
  for (const matches of matchers) {
    for (const name of names) {
      const file = placed.get(name) ?? files.find((file) => matches(name, file));
      if (file) placed.set(name, file);
    }
  }
  if (new Set(placed.values()).size < files.length) {
    const remedy = `Name a playbook as the skill, and send one file for each of its file inputs (${names.join(", ") || "here there are none"}).`;
    throw new ProblemError({ code: "INPUT_INVALID", cause: "The message has a file that no input takes.", remedy });
  }
  return { ...inputs, ...Object.fromEntries([...placed].map(([name, { upload }]) => [name, upload])) };
}

export const answerIn = ({ text, data }: Sent): Json => (data.length > 0 ? (data[0] as Json) : text);
