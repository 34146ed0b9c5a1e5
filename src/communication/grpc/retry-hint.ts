import type { ServiceError } from "@grpc/grpc-js";
import protobuf from "protobufjs";

/** The fields that we need of google.rpc.Status and google.rpc.RetryInfo. */
const { root } = protobuf.parse(`syntax = "proto3";
  message Status { repeated Any details = 3; }
  message Any { string url = 1; bytes value = 2; }
  message RetryInfo { Duration delay = 1; }
  message Duration { int64 seconds = 1; int32 nanos = 2; }`);

function decode(name: string, bytes: Uint8Array) {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: Number, defaults: true });
}

/** How many milliseconds the server asked us to wait, by its pushback trailer or by RetryInfo. */
export function retryHintOf({ metadata }: Partial<ServiceError>): number | undefined {
  const [pushback] = metadata?.get("grpc-retry-pushback-ms") ?? [];
  // Anything but a whole number there means "do not retry".
  if (pushback !== undefined) return /^\d+$/.test(String(pushback)) ? Number(pushback) : undefined;
  const [status] = metadata?.get("grpc-status-details-bin") ?? [];
  if (!(status instanceof Uint8Array)) return undefined;
  try {
    const details: { url: string; value: Uint8Array }[] = decode("Status", status).details;
    const info = details.find(({ url }) => url.endsWith("/google.rpc.RetryInfo"));
    if (!info) return undefined;
    const { seconds = 0, nanos = 0 } = decode("RetryInfo", info.value).delay ?? {};
    return Math.max(0, Math.ceil(seconds * 1000 + nanos / 1e6));
  } catch {
    return undefined; // Details that cannot be read are no hint.
  }
}
