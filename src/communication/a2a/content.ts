import { randomUUID } from "node:crypto";
import { Message, Part } from "@a2a-js/sdk";
import type { Json, JsonObject } from "../../common/json.ts";
import { succeeded } from "../remote-outcomes.ts";
import type { Call, ConnectionContext, Outcome } from "../types.ts";

/** A message for `call`'s skill. With `task`, it continues that task. */
export function messageOf(
  call: Call,
  { text, data }: JsonObject,
  task?: { taskId: string; contextId: string },
): Message {
  const metadata = { actionId: call.actionId, ...call.meta, skill: call.name };
  const ids = { messageId: randomUUID(), taskId: task?.taskId, contextId: task?.contextId };
  const message = Message.fromJSON({ ...ids, role: "ROLE_USER", metadata });
  if (text !== undefined) message.parts.push(Part.fromJSON({ text }));
  // `fromJSON` would drop a null.
  if (data !== undefined) message.parts.push({ ...Part.fromJSON({}), content: { $case: "data", value: data } });
  return message;
}

const dataIn = (parts: Part[]): Json[] =>
  parts.flatMap(({ content }) => (content?.$case === "data" ? [content.value] : []));

const textIn = (parts: Part[], separator: string): string =>
  parts.flatMap(({ content }) => (content?.$case === "text" ? [content.value] : [])).join(separator);

const filesIn = (parts: Part[]): Json[] =>
  parts.flatMap(({ content, filename, mediaType }): Json[] => {
    if (content?.$case === "url") return [{ filename, mediaType, url: content.value }];
    if (content?.$case !== "raw") return [];
    return [{ filename, mediaType, base64: Buffer.from(content.value).toString("base64") }];
  });

/** What a message says, for a person. */
export function wordsOf(message: Message | undefined): string {
  const parts = message?.parts ?? [];
  return [textIn(parts, "\n"), ...dataIn(parts).map((data) => JSON.stringify(data))].filter(Boolean).join("\n");
}

/** The parts of one artifact are joined as they are, since a stream may cut a word in two. */
export function resultOf(
  skill: string,
  artifacts: Part[][],
  last: Message | undefined,
  context: ConnectionContext,
): Outcome {
  const [made, said] = [artifacts.flat(), last?.parts ?? []];
  const texts = artifacts.map((parts) => textIn(parts, "")).filter(Boolean);
  const text = texts.join("\n") || textIn(said, "\n");
  const files = texts.length > 0 ? [] : filesIn(text === "" ? [...made, ...said] : made);
  const values = [dataIn(made), dataIn(said), files].find((found) => found.length > 0);
  return succeeded(skill, values?.length === 1 ? values[0] : values, text, context);
}
