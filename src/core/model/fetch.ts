import { Agent, type Dispatcher, ProxyAgent, fetch as undiciFetch } from "undici";
import { proxyFor } from "../../common/proxy.ts";
import { modelLimits } from "../../limits/core.ts";

// The caller's signal is the only deadline: a local model may be silent for longer than fetch's own five minutes.
const options = { headersTimeout: 0, bodyTimeout: 0, maxResponseSize: modelLimits.replyBytes };

/** By proxy. The empty key is the direct way. */
const dispatchers = new Map<string, Dispatcher>();

function dispatcherFor(url: string): Dispatcher {
  const uri = proxyFor(new URL(url))?.href ?? "";
  if (!dispatchers.has(uri))
    dispatchers.set(uri, uri ? new ProxyAgent({ ...options, uri, proxyTunnel: false }) : new Agent(options));
  return dispatchers.get(uri) as Dispatcher;
}

/** No redirect is followed, so the key goes nowhere but to the configured address. */
export const modelFetch = ((url: string, init: object) =>
  undiciFetch(url, { ...init, dispatcher: dispatcherFor(url), redirect: "manual" })) as unknown as typeof fetch;

/** What a server says of a model. It need not say anything, so every failure is nothing. */
export async function askServer<T>(url: string, init: RequestInit, signal: AbortSignal): Promise<T | undefined> {
  try {
    const patience = AbortSignal.timeout(modelLimits.describeMs);
    const response = await modelFetch(url, { ...init, signal: AbortSignal.any([signal, patience]) });
    const said = (await response.json()) as T | null;
    return response.ok ? (said ?? undefined) : undefined;
  } catch {
    return undefined;
  }
}
