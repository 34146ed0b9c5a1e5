// Arguments and answers, as the message that carries them.
import { randomUUID } from "node:crypto";
import { Message, Part } from "@a2a-js/sdk";
import { attachmentAt, type FileBytes } from "../../common/file.ts";
import { isContainer, type Json, type JsonObject, mask } from "../../common/json.ts";
import { ExactNumber } from "../../common/number.ts";
import { badArgument } from "../stateless.ts";
import type { Call } from "../types.ts";
import { isOldProtobuf, newerRoute, type Route } from "./route.ts";

type Path = string[];

/**
 * A message for `call`'s skill. With `task`, it continues that task.
 * Throws a LinkError if the route would change a value on the way.
 */
export function messageOf(
  call: Call,
  { text, data }: JsonObject,
  route: Route,
  task?: { taskId: string; contextId: string },
): Message {
  if (route.binding === "grpc") for (const [name, value] of Object.entries({ text, data })) checkForGrpc(value, [name]);
  const metadata = { actionId: call.actionId, ...call.meta, ...(route.delegates && call.delegation), skill: call.name };
  const ids = { messageId: randomUUID(), taskId: task?.taskId, contextId: task?.contextId };
  const message = Message.fromJSON({ ...ids, role: "ROLE_USER", metadata });
  const isPlain = (value: Json | undefined): value is Json => value !== undefined && !attachmentAt(value, call.files);
  if (isPlain(text)) message.parts.push(Part.fromJSON({ text }));
  // `fromJSON` would drop a null.
  if (isPlain(data)) message.parts.push({ ...Part.fromJSON({}), content: { $case: "data", value: mask(data) } });
  const files = [text, data].flatMap((value) => fileParts(value, call.files, []));
  if (files.length > 0 && isOldProtobuf(route)) {
    throw badArgument(`Agents disagree on how A2A 0.3 carries a file over ${route.binding}.`, newerRoute);
  }
  message.parts = message.parts.concat(files);
  return message;
}

/** A file within `data` leaves its description there, and its part says where that is. */
function fileParts(value: Json | undefined, files: FileBytes | undefined, path: Path): Part[] {
  if (!files?.size || !isContainer(value)) return [];
  const found = attachmentAt(value, files);
  if (!found) return Object.entries(value).flatMap(([key, item]) => fileParts(item, files, [...path, key]));
  return [
    {
      content: { $case: "raw", value: Buffer.from(found.bytes) },
      filename: found.file.name,
      mediaType: found.file.type,
      metadata: path.length > 0 ? { input: path.join(".") } : undefined,
    },
  ];
}

/** Over gRPC, data is a protobuf Struct: its numbers are doubles and its text is UTF-8. */
function checkForGrpc(value: Json | undefined, path: Path): void {
  const refuse = (what: string, remedy: string): never => {
    const cause = `"${path.join(".")}" is ${what}, which A2A over gRPC would change.`;
    throw badArgument(cause, `${remedy}, or set the agent's transport to jsonrpc or http+json.`);
  };
  if (value instanceof ExactNumber) refuse("a number with more digits than a double holds", "Send it as text");
  if (typeof value === "string" && /\p{Surrogate}/u.test(value)) refuse("text with half a character", "Correct it");
  if (!isContainer(value)) return;
  for (const [key, item] of Object.entries(value)) {
    if (key === "__proto__" || /\p{Surrogate}/u.test(key)) refuse(`a mapping with the key "${key}"`, "Rename the key");
    checkForGrpc(item, [...path, key]);
  }
}
