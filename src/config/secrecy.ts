import { proxyVariables } from "../common/proxy.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Endpoint } from "../communication/types.ts";
import { keyVariables } from "../core/model/hosted.ts";
import { expandHome, statOf } from "./files.ts";

// A known secret is hidden wherever it is shown or prompted. So taking a folder or a region for one garbles what people
// read, and missing a real one lets it into the journal. Names decide where they can, and the value's looks otherwise.

const secretWords =
  /(^|_)(auth|authorization|bearer|cookie|credentials?|dsn|jwt|pass|pat|pin|sig|signature|webhook)(_|$)|(key|token|secret|passw(or)?d|passphrase)s?(_|$)/;
const plainWords =
  /(^|_)(accept|agent|branch|bucket|cwd|database|db|dir|directory|domain|email|encoding|endpoint|env|file|folder|format|home|host|hostname|lang|language|level|limit|locale|logname|method|mode|model|name|org|owner|path|port|profile|project|provider|region|repo|root|shell|timeout|toolsets|type|tz|uri|url|user|username|version|workspace|zone)$/;
/** Names of things, and keys and tokens that open nothing. */
const otherPlainWords =
  /(^|_)((account|app|channel|client|org|organization|project|team|tenant|user|workspace)_id|channel|country|currency|environment|label|namespace|organization|origin|referer|schema|slug|stage|table|team|tenant|title|(cache|idempotency|partition|primary|project|public|publishable|sort)_key|max_(\w+_)?tokens)$/;
const urlStart = /^[a-z][a-z0-9+.:-]{0,30}:\/\//i;
const pathStart = /^([/\\]|~[/\\]|\.\.?[/\\]|[A-Za-z]:[/\\])/;

/** `apiKey`, `X-Api-Key` and `--api-key` all end in `api_key`. */
const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z0-9]+/g, "_")
    .toLowerCase();

/** The last word rules: `TOKEN_FILE` and `AUTH_MODE` are about a secret, and hold none. */
const namesPlain = (name: string): boolean => [plainWords, otherPlainWords].some((words) => words.test(wordsOf(name)));
const namesSecret = (name: string): boolean => secretWords.test(wordsOf(name)) && !namesPlain(name);

const looksRandom = (text: string): boolean => /^[\w+=-]{20,}$/.test(text) && /\d/.test(text) && /[a-z]/i.test(text);

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Adds a credential, and the token of one such as `Bearer TOKEN`, which a peer may echo without its scheme. */
export function noteSecret(secrets: Secrets, value: string): void {
  secrets.add(/^(?:bearer|basic|token|apikey|key)\s+(\S+)$/i.exec(value.trim())?.[1] ?? value.trim());
}

/** An address is no secret, but its password or a key in its query is. Some services put a key in the path. */
export function noteUrl(secrets: Secrets, text: string, keyInPath = false): void {
  if (!URL.canParse(text)) return;
  const url = new URL(text);
  const parts = [url.password, ...(looksRandom(url.username) ? [url.username] : [])];
  for (const [name, value] of url.searchParams) if (namesSecret(name)) parts.push(value);
  if (keyInPath) parts.push(...url.pathname.split("/").filter(looksRandom));
  for (const part of parts) for (const form of [part, decoded(part)]) secrets.add(form);
}

/** Judges a value by the names it goes under. `suspect` values count as secret unless something says otherwise. */
export function noteValue(secrets: Secrets, value: string, names: string[], suspect: boolean): void {
  if (urlStart.test(value)) {
    noteUrl(
      secrets,
      value,
      names.some((name) => /hook|secret/i.test(name)),
    );
  } else if (names.some(namesSecret)) {
    // A base64 key can start with a slash, so under such a name only a file that exists counts as a path.
    const isFile = pathStart.test(value) && statOf(expandHome(value)) !== undefined;
    if (!isFile && !/^(true|false|enabled|disabled|required|optional)$/i.test(value)) noteSecret(secrets, value);
  } else if (
    suspect &&
    !names.some(namesPlain) &&
    !pathStart.test(value) &&
    !/^([A-Za-z][a-z]{0,11}|[\d.:]{1,15})$/.test(value)
  ) {
    noteSecret(secrets, value);
  }
}

/** Finds the secrets that were written out in an entity's settings. */
export function noteEndpoint(secrets: Secrets, endpoint: Endpoint): void {
  if (endpoint.kind === "functions") return;
  if (endpoint.kind === "mcp-stdio") {
    for (const [name, value] of Object.entries(endpoint.env)) noteValue(secrets, value, [name], false);
    endpoint.args.forEach((arg, index) => {
      const previous = endpoint.args[index - 1] ?? "";
      const [, name, value] = /^([\w-]{1,64})(?:=|: ?(?!\/\/))(.+)$/s.exec(arg) ?? [];
      if (name && value) noteValue(secrets, value, [name], false);
      const isValue = /^--[\w-]+$/.test(previous) && !previous.startsWith("--no-") && !arg.startsWith("-");
      noteValue(secrets, arg, isValue ? [previous] : [], false);
    });
    return;
  }
  if (endpoint.url) noteUrl(secrets, endpoint.url, endpoint.kind === "mcp-http");
  if (endpoint.kind === "rest") noteUrl(secrets, endpoint.openapi);
  if (endpoint.kind === "mcp-http" && endpoint.oauth?.clientSecret) secrets.add(endpoint.oauth.clientSecret);
  for (const [name, value] of Object.entries(endpoint.headers)) noteValue(secrets, value, [name], true);
}

/** Keys that the host itself reads from its environment. */
export function noteEnvironment(secrets: Secrets): void {
  for (const name of proxyVariables) noteUrl(secrets, process.env[name] ?? "");
  for (const name of [...keyVariables, "HOSTPROOF_MODEL_KEY", "HOSTPROOF_TOKEN", "HOSTPROOF_KEY"]) {
    noteValue(secrets, process.env[name] ?? "", [], true);
  }
}
