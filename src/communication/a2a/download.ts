// A file that an agent gives by its address.
import { remoteLimits } from "../../limits/remote.ts";
import { parseUrl } from "../link.ts";
import { ErrorReply } from "./faults.ts";
import type { Download } from "./result.ts";

interface Home {
  origin: string;
  /** Adds the agent's credentials. */
  fetch: typeof globalThis.fetch;
  signal: AbortSignal;
}

/**
 * Reads only from the agent's own origin, after a redirect too: an agent must not make us call anyone else.
 * Any other address, and a file of more than `bytesMax`, stays a link.
 */
export async function download(address: string, bytesMax: number, home: Home): ReturnType<Download> {
  const { origin, signal } = home;
  let url = parseUrl(address);
  // This address holds the bytes itself.
  if (url?.protocol === "data:") return read(await fetch(url), Number.POSITIVE_INFINITY);
  for (let count = 0; url?.origin === origin && count <= remoteLimits.redirectsMax; count++) {
    const response = await home.fetch(url, { redirect: "manual", signal });
    if (response.ok) return read(response, bytesMax);
    await response.body?.cancel();
    const location = response.status < 400 && response.headers.get("location");
    if (!location) throw new ErrorReply({ message: "", http: response.status });
    url = parseUrl(location, url);
  }
  return undefined;
}

async function read({ body, headers }: Response, bytesMax: number): ReturnType<Download> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > bytesMax) return undefined;
    chunks.push(chunk);
  }
  return { bytes: Buffer.concat(chunks), type: headers.get("content-type")?.split(";")[0]?.trim() };
}
