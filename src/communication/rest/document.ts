import { readFile, stat } from "node:fs/promises";
import { unescape as unescapeUrl } from "node:querystring";
import { fileURLToPath } from "node:url";
import { type Locate, parseDocument } from "../../common/document.ts";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { documentLimits } from "../../limits/plan.ts";
import { apiLimits } from "../../limits/remote.ts";
import { codeOf, LinkError, originOf, parseUrl } from "../link.ts";
import { signInNeeded } from "../remote-outcomes.ts";

/** Something wrong with one operation. The rest of the document is still usable. */
export class Unusable extends Error {}

export interface OpenApi {
  root: JsonObject;
  /** The document's name in a problem. */
  file: string;
  locate: Locate;
  /** What a `$ref` of any of the documents points to. Throws `Unusable`. */
  target(reference: JsonObject): Json;
}

/**
 * Reads a document, and those beside it that it refers to. Throws a ProblemError or a LinkError. A dereferencing library
 * would fail the whole document for one bad `$ref`, and give no line for it.
 */
export async function readOpenApi(
  source: URL,
  entity: string,
  fetch: typeof globalThis.fetch,
  signal: AbortSignal,
): Promise<OpenApi> {
  const read = async (url: URL): Promise<ReturnType<typeof parseDocument>> =>
    parseDocument(
      await (url.protocol === "file:" ? readLocal(url) : download(url, entity, fetch, signal)),
      nameOf(url),
    );
  const { value: root, locate } = await read(source);
  const file = nameOf(source);
  if (!isObject(root) || !/^3(\.|$)/.test(String(root.openapi))) throw new ProblemError(notOpenApi3(root, file));
  const documents = new Map<string, Json | undefined>([[source.href, root]]);
  const homes = new WeakMap<JsonObject, string>();
  // A Map's iterator also visits what is added meanwhile.
  for (const [href, document] of documents) {
    for (const reference of referencesIn(document)) {
      const other = documentOf(String(reference.$ref), new URL(href));
      if (!other) continue;
      homes.set(reference, other.href);
      if (documents.has(other.href) || documents.size >= apiLimits.filesMax) continue;
      const parsed = await read(other).catch((error: unknown) => {
        // A file that is missing spoils only the operations that need it. A broken link says nothing of the API.
        if (error instanceof ProblemError && error.problems[0]?.code === "FILE_UNREADABLE") return undefined;
        throw error;
      });
      documents.set(other.href, parsed?.value);
    }
  }
  const target = (reference: JsonObject): Json => {
    const found = pointAt(documents.get(homes.get(reference) ?? ""), String(reference.$ref).split("#")[1] ?? "");
    if (found !== undefined) return found;
    throw new Unusable(`its $ref "${reference.$ref}" leads to nothing in the document or beside it`);
  };
  return { root, file, locate, target };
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
    if (typeof value !== "object" || value === null) continue;
    if (isObject(value) && typeof value.$ref === "string") yield value;
    for (const item of Object.values(value)) pending.push(item);
  }
}

function pointAt(document: Json | undefined, fragment: string): Json | undefined {
  if (fragment !== "" && !fragment.startsWith("/")) return undefined;
  let value = document;
  for (const step of fragment.split("/").slice(1)) {
    const key = unescapeUrl(step).replaceAll("~1", "/").replaceAll("~0", "~");
    value = typeof value === "object" && value && Object.hasOwn(value, key) ? (value as JsonObject)[key] : undefined;
  }
  return value;
}

async function readLocal(url: URL): Promise<Uint8Array> {
  const stats = await stat(url).catch((error: unknown) => Promise.reject(unreadable(url, codeOf(error))));
  if (!stats.isFile()) throw unreadable(url, "it is not a file");
  if (stats.size > documentLimits.bytes) throw unreadable(url, `it is larger than ${documentLimits.bytes} bytes`);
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
  if ([401, 403].includes(response.status)) throw new LinkError("nothing-ran", signInNeeded(entity, status));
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
