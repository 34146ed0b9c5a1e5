import { createFetch, type HttpClient } from "./http.ts";
import type { Remote } from "./types.ts";

const noCredentials = { headers: () => ({}), env: () => ({}), read: () => undefined, write() {} };

/** For a server that is no entity, and so has no stored credentials. The rules for TLS and proxies are the same. */
export const createPlainFetch = (remote: Remote, name: string): HttpClient =>
  createFetch(remote, { entity: name, vault: noCredentials, outputBytesMax: 1024 * 1024, onStale() {}, log() {} });
