import { hash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { unescape as unescapeUrl } from "node:querystring";
import { fileURLToPath } from "node:url";
import { decodeText, type Locate, type ParsedDocument, parseDocument } from "../../common/document.ts";
import { isContainer, isObject, type Json, type JsonObject, maskText, unmask } from "../../common/json.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { apiLimits } from "../../limits/remote.ts";
import { codeOf, LinkError, originOf, parseUrl } from "../link.ts";
import { signInNeeded } from "../remote-outcomes.ts";

/** Something wrong with one operation. The rest of the document is still usable. */
export class Unusable extends Error {}

export interface OpenApi {
  /** Numbers that a double would change may be masked in it. `exact` restores those of a part that is kept. */
  root: JsonObject;
  exact(part: Json): Json;
  locate: Locate;
  /** What a `$ref` of any of the documents points to. Throws `Unusable`. */
  target(reference: JsonObject): Json;
  /** The hash of each file that it was read from, by URL. Empty for one that could not be read. */
  hashes: ReadonlyMap<string, string>;
}

/** Gives the bytes of a document. Throws a ProblemError or a LinkError. */
export type ReadBytes = (url: URL) => Promise<Uint8Array>;

export const readerOf =
  (entity: string, fetch: typeof globalThis.fetch, signal: AbortSignal): ReadBytes =>
  (url) =>
    url.protocol === "file:" ? readLocal(url) : download(url, entity, fetch, signal);

const hashOf = (bytes: Uint8Array | undefined): string => (bytes ? hash("sha256", bytes) : "");

/** A file that is missing spoils only the operations that need it. A broken link says nothing of the API. */
function unlessMissing(error: unknown): undefined {
  if (error instanceof ProblemError && error.problems[0]?.code === "FILE_UNREADABLE") return undefined;
  throw error;
}

/**
 * Reads a document, and those beside it that it refers to. Gives `earlier` itself if none of them has changed. Throws a
 * ProblemError or a LinkError. A dereferencing library would fail the whole document for one bad `$ref`.
 */
export async function readOpenApi(source: URL, read: ReadBytes, earlier?: OpenApi): Promise<OpenApi> {
  const bytes = await read(source);
  const hashes = new Map([[source.href, hashOf(bytes)]]);
  if (earlier && (await isUnchanged(earlier, hashes, read))) return earlier;
  const { value: root, locate, isMasked, refersOut } = parse(bytes, nameOf(source));
  if (!isObject(root) || !/^3(\.|$)/.test(String(root.openapi)))
    throw new ProblemError(notOpenApi3(root, nameOf(source)));
  const documents = new Map<string, Json | undefined>([[source.href, root]]);
  /** The document that a reference points into, if that is not the first. Empty where it may not lead. */
  const homes = new WeakMap<JsonObject, string>();
  // A Map's iterator also visits what is added meanwhile.
  for (const [href, document] of refersOut ? documents : []) {
    const base = new URL(href);
    for (const reference of referencesIn(document)) {
      const other = documentOf(String(reference.$ref), base);
      homes.set(reference, other?.href ?? "");
      if (!other || documents.has(other.href) || documents.size >= apiLimits.filesMax) continue;
      const more = await read(other).catch(unlessMissing);
      hashes.set(other.href, hashOf(more));
      documents.set(other.href, more && unmask(parse(more, nameOf(other)).value));
    }
  }
  const targets = new Map<string, Json | undefined>();
  const target = (reference: JsonObject): Json => {
    const [home, pointer] = [homes.get(reference), String(reference.$ref)];
    const key = home === undefined ? pointer : `${home} ${pointer}`;
    if (!targets.has(key)) targets.set(key, pointAt(documents.get(home ?? source.href), pointer.split("#")[1] ?? ""));
    const found = targets.get(key);
    if (found !== undefined) return found;
    throw new Unusable(`its $ref "${pointer}" leads to nothing in the document or beside it`);
  };
  return { root, exact: isMasked ? unmask : (part) => part, locate, target, hashes };
}

async function isUnchanged({ hashes }: OpenApi, known: OpenApi["hashes"], read: ReadBytes): Promise<boolean> {
  for (const [href, before] of hashes) {
    const now = known.get(href) ?? hashOf(await read(new URL(href)).catch(unlessMissing));
    if (now !== before) return false;
  }
  return true;
}

/** A large document is JSON. Noting the line of each value costs ten times its parse, so that waits for a warning. */
function parse(bytes: Uint8Array, file: string): ParsedDocument & { isMasked: boolean; refersOut: boolean } {
  const text = decodeText(bytes, file);
  const masked = /^\s*\{/.test(text) ? maskText(text) : "";
  let value: Json;
  try {
    value = JSON.parse(masked);
  } catch {
    return { ...parseDocument(text, file), isMasked: false, refersOut: true };
  }
  return {
    value,
    locate: lazyLocate(bytes, file),
    isMasked: masked !== text,
    refersOut: /"\$ref"\s*:\s*"[^#]/.test(text),
  };
}

function lazyLocate(bytes: Uint8Array, file: string): Locate {
  let locate: Locate | undefined;
  return (path) => {
    try {
      locate ??= parseDocument(bytes, file).locate;
    } catch {
      locate = () => ({ file }); // It is past the limits of the slower parser.
    }
    return locate(path);
  };
}

/** Follows `$ref`s to an object. */
export function resolved(api: OpenApi, value: Json | undefined): JsonObject {
  let current = value;
  for (let hops = 0; isObject(current) && typeof current.$ref === "string"; hops++) {
    if (hops >= apiLimits.refHopsMax) throw new Unusable("its $refs go round in a circle");
    current = api.target(current);
  }
  return isObject(current) ? current : {};
}

/** For a part that only gives hints, whose broken reference need not spoil its operation. */
export function resolvedIfSound(api: OpenApi, value: Json | undefined): JsonObject | undefined {
  try {
    return resolved(api, value);
  } catch (error) {
    if (error instanceof Unusable) return undefined;
    throw error;
  }
}

export const entriesOf = (value: Json | undefined): [string, Json][] => (isObject(value) ? Object.entries(value) : []);
export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

const nameOf = (url: URL): string => (url.protocol === "file:" ? fileURLToPath(url) : originOf(url) + url.pathname);

/** Only a relative reference is followed, so that a document cannot send us to another host, or from one to a file. */
function documentOf(reference: string, base: URL): URL | undefined {
  const [path = ""] = reference.split("#");
  if (path === "") return base;
  const url = /^([a-z][\w+.-]*:|[/\\])/i.test(path) ? undefined : parseUrl(path, base);
  return url && originOf(url) === originOf(base) ? url : undefined;
}

function* referencesIn(document: Json | undefined): Generator<JsonObject> {
  const pending = [document];
  while (pending.length > 0) {
    const value = pending.pop();
    if (!isContainer(value)) continue;
    if (isObject(value) && typeof value.$ref === "string") yield value;
    for (const item of Object.values(value)) pending.push(item);
  }
}

function pointAt(document: Json | undefined, fragment: string): Json | undefined {
  if (fragment !== "" && !fragment.startsWith("/")) return undefined;
  let value = document;
  for (const step of fragment.split("/").slice(1)) {
    const key = unescapeUrl(step).replaceAll("~1", "/").replaceAll("~0", "~");
    value = isContainer(value) && Object.hasOwn(value, key) ? (value as JsonObject)[key] : undefined;
  }
  return value;
}

async function readLocal(url: URL): Promise<Uint8Array> {
  const stats = await stat(url).catch((error: unknown) => Promise.reject(unreadable(url, codeOf(error))));
  if (!stats.isFile()) throw unreadable(url, "it is not a file");
  if (stats.size > apiLimits.documentBytesMax)
    throw unreadable(url, `it is larger than ${apiLimits.documentBytesMax} bytes`);
  return readFile(url).catch((error: unknown) => Promise.reject(unreadable(url, codeOf(error))));
}

async function download(
  url: URL,
  entity: string,
  fetch: typeof globalThis.fetch,
  signal: AbortSignal,
): Promise<Uint8Array> {
  const response = await fetch(url, { signal, headers: { accept: "application/json, application/yaml, */*" } });
  if (response.ok) return new Uint8Array(await response.arrayBuffer());
  await response.body?.cancel().catch(() => {});
  const status = `HTTP ${response.status}`;
  if ([401, 403].includes(response.status)) throw new LinkError("not-taken-up", signInNeeded(entity, status));
  throw unreadable(url, status);
}

const unreadable = (url: URL, reason: string): ProblemError =>
  new ProblemError({
    code: "FILE_UNREADABLE",
    cause: `The OpenAPI document cannot be read (${reason}).`,
    remedy: "Correct the entity's openapi setting.",
    file: nameOf(url),
  });

const notOpenApi3 = (root: Json, file: string): Problem => ({
  code: "OPENAPI_INVALID",
  file,
  ...(isObject(root) && "swagger" in root
    ? { cause: "This is a Swagger 2 document.", remedy: "Convert it to OpenAPI 3." }
    : { cause: "This is not an OpenAPI 3 document.", remedy: 'Name one that starts with "openapi: 3.x".' }),
});
