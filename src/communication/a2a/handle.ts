import { isObject, type Json } from "../../common/json.ts";
import type { Binding, Version } from "./route.ts";

/** What the journal keeps to find a task again. It holds no address: that always comes from the config. */
export type Handle = {
  format: 1;
  taskId: string;
  contextId: string;
  /** What the agent turned out to speak, which may not be what its card says. */
  version: Version;
  transport: Binding;
  /** In a `resume`: a digest of the question, so that an answer never goes to a different one. */
  asked?: string;
};

export function readHandle(value: Json): Handle | undefined {
  if (!isObject(value) || value.format !== 1) return undefined;
  const named = typeof value.taskId === "string" && value.taskId !== "" && typeof value.contextId === "string";
  const routed =
    ["1.0", "0.3"].includes(value.version as string) &&
    ["jsonrpc", "http+json", "grpc"].includes(value.transport as string);
  return named && routed ? (value as Handle) : undefined;
}
