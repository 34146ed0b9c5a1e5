import { isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import { didYouMean } from "../../common/suggest.ts";
import { LinkError, originOf, parseUrl, refusal } from "../link.ts";
import { signInNeeded } from "../remote-outcomes.ts";
import { badArgument } from "../stateless.ts";
import type { Call } from "../types.ts";
import { bodyOf } from "./body.ts";
import { Declared, withFilesAsText } from "./declared.ts";
import { isJsonType } from "./media.ts";
import type { Parameter, RestOperation } from "./operations.ts";
import { type Credentials, isSameSlot, type Slot, secretFor, slotsToFill } from "./security.ts";
import { encode, formOf, joined, pairsOf, refuseClash, segmentOf } from "./styles.ts";

export interface RestRequest {
  url: URL;
  method: string;
  headers: Headers;
  body?: Uint8Array;
  /** It carries an idempotency key. */
  keyed: boolean;
}

type Given = [Parameter, Json];

/** An argument never replaces a credential. Throws a LinkError. */
export function requestOf(operation: RestOperation, call: Call, base: URL, credentials: Credentials): RestRequest {
  refuseStrays(operation, call.args);
  const fixedQuery = [base.search.slice(1), /\?([^#]*)/.exec(operation.path)?.[1]].filter(Boolean).join("&");
  const fixedNames = [...new URLSearchParams(fixedQuery).keys()];
  const secrets = secretsOf(operation, credentials, fixedNames);
  const values = [...argumentsOf(operation, call), ...secrets];
  const given = (place: Parameter["place"]): Given[] => values.filter(([parameter]) => parameter.place === place);

  const url = new URL(base);
  url.pathname = base.pathname.replace(/\/+$/, "") + pathOf(operation.path, given("path"));
  url.search = [fixedQuery, queryOf(operation, given("query"), fixedNames)].filter(Boolean).join("&");

  const headers = new Headers({ accept: acceptOf(operation) });
  for (const [parameter, value] of given("header")) {
    if (!credentials.headers.has(parameter.name)) headers.set(parameter.name, headerOf(parameter, value));
  }
  const cookies = given("cookie").map(([{ name }, value]) => `${name}=${joined(value, false, ",", encode)}`);
  if (cookies.length > 0)
    headers.set("cookie", [credentials.headers.get("cookie"), ...cookies].filter(Boolean).join("; "));
  const { idempotencyHeader } = call;
  if (idempotencyHeader && !headers.has(idempotencyHeader)) headers.set(idempotencyHeader, call.actionId);

  const content = contentOf(operation, call.args.body, credentials);
  const body = content === undefined ? undefined : bodyOf(operation, content, call.files);
  if (body) headers.set("content-type", body.type);
  const keyed = call.keyed === true || idempotencyHeader !== undefined || headers.has("idempotency-key");
  const credentialNames = secrets.flatMap(([{ name, place }]) => (place === "query" ? name : []));
  const target = call.links ? pageAt(url, call.links, [...fixedNames, ...credentialNames]) : url;
  return { url: target, method: operation.method, headers, body: body?.bytes, keyed };
}

/** Follows links from the first page. A link may leave out what every request must have in its query: `kept`. */
function pageAt(first: URL, links: string[], kept: string[]): URL {
  const page = links.reduce<URL | undefined>((from, link) => from && parseUrl(link, from), first);
  if (page?.origin !== first.origin || page.username !== "" || page.password !== "") {
    const cause = `The link to the next page leads away from ${first.origin}${page ? `, to ${originOf(page)}` : ""}, and is not followed.`;
    throw refusal("PAGES_ORIGIN", cause, "Say how to ask for the next page, with next under pages.");
  }
  const lacking = new URLSearchParams(
    [...first.searchParams].filter(([name]) => kept.includes(name) && !page.searchParams.has(name)),
  );
  page.search = [page.search.slice(1), lacking.toString()].filter(Boolean).join("&");
  return page;
}

function refuseStrays({ offer, parameters, bodies, credentialFields }: RestOperation, args: JsonObject): void {
  const { body } = args;
  const secret =
    parameters.find(({ credential, argument }) => credential && Object.hasOwn(args, argument))?.argument ??
    credentialFields.find((name) => bodies.length > 0 && isObject(body) && Object.hasOwn(body, name));
  if (secret !== undefined) {
    const remedy = 'Leave it out, and store it with "hostproof credentials set".';
    throw badArgument(`"${secret}" of ${offer.name} is a credential, which a plan cannot give.`, remedy);
  }
  const known = [...parameters.map(({ argument }) => argument), ...(bodies.length > 0 ? ["body"] : [])];
  const stray = Object.keys(args).find((name) => !known.includes(name));
  if (stray === undefined) return;
  throw badArgument(`${offer.name} has no argument "${stray}".`, `Leave it out.${didYouMean(stray, known)}`);
}

function argumentsOf({ api, parameters }: RestOperation, { args, files }: Call): Given[] {
  return parameters.flatMap((parameter): Given[] => {
    const { argument, schema, json } = parameter;
    const given = Object.hasOwn(args, argument) ? args[argument] : undefined;
    if (given === undefined || given === null) return [];
    const value = files ? withFilesAsText(given, new Declared(api, [schema]), files, argument) : given;
    return [[parameter, json ? stringifyJson(value) : value]];
  });
}

/** The credentials that travel as parameters: those that the operation lists, and those of its security schemes. */
function secretsOf({ parameters, security }: RestOperation, credentials: Credentials, fixedNames: string[]): Given[] {
  const cookies = (credentials.headers.get("cookie") ?? "").split(";").map((cookie) => cookie.split("=")[0]?.trim());
  const fixed: Record<string, unknown[]> = {
    query: fixedNames,
    cookie: cookies,
    header: [...credentials.headers.keys()],
  };
  const isFixed = ({ name, place }: Slot): boolean =>
    !!fixed[place]?.includes(place === "header" ? name.toLowerCase() : name);
  const listed = parameters.filter((parameter) => parameter.credential && !isFixed(parameter));
  const isScheme = (parameter: Slot): boolean => security.flat().some((slot) => isSameSlot(slot, parameter));
  const own = listed.filter((parameter) => parameter.required || !isScheme(parameter));
  const isFilled = (slot: Slot): boolean => isFixed(slot) || own.some((parameter) => isSameSlot(parameter, slot));
  const slots = slotsToFill(security, credentials, isFilled).map(
    ({ name, place }) =>
      ({
        name,
        argument: name,
        place,
        style: "form",
        explode: true,
        json: false,
        required: false,
        credential: true,
        schema: undefined,
      }) as Parameter,
  );
  return [...own, ...slots].flatMap((parameter): Given[] => {
    const secret = secretFor(parameter.name, credentials);
    if (secret !== undefined) return [[parameter, secret]];
    if (!parameter.required) return [];
    throw new LinkError("unsent", signInNeeded(credentials.entity, `it takes "${parameter.name}"`));
  });
}

/** The argument `body`, with the credentials that belong in it. */
function contentOf(
  { bodies, credentialFields }: RestOperation,
  body: Json | undefined,
  credentials: Credentials,
): Json | undefined {
  if (bodies.length === 0) return undefined;
  const secrets = credentialFields.map((name) => [name, secretFor(name, credentials)]).filter(([, secret]) => secret);
  if (secrets.length === 0 || (body !== undefined && !isObject(body))) return body;
  return { ...body, ...Object.fromEntries(secrets) };
}

/** JSON alone where that is declared: it has the schema, and some servers pay no heed to weights. */
function acceptOf({ replies }: RestOperation): string {
  const declared = [...replies.values()].flatMap((forms) =>
    isJsonType(forms[0]?.type ?? "") ? forms.slice(0, 1) : forms,
  );
  const types = new Set(declared.map(({ type }) => type.replace("*/*", "application/json")));
  return `${[...types].join(", ") || "application/json"}, */*;q=0.1`;
}

function pathOf(template: string, values: Given[]): string {
  const fill = (_: string, name: string): string => {
    const [parameter, value] = values.find(([parameter]) => parameter.name === name) ?? [];
    if (parameter && value !== undefined && joined(value, false, "", encode) !== "") return segmentOf(parameter, value);
    throw badArgument(`The path parameter "${name}" is missing or empty.`, "Give it a value.");
  };
  const segments = template.replace(/[?#].*/, "").split("/");
  return segments
    .map((segment) => {
      const filled = segment.replace(/\{([^}]+)\}/g, fill);
      // No encoding protects these: URL parsers take "%2E%2E" for ".." too.
      if (filled === segment || !/^\.{0,2}$/.test(filled)) return filled;
      throw badArgument(`"${filled}" for ${segment} would lead to another path.`, "Give it another value.");
    })
    .join("/");
}

function queryOf({ parameters, security }: RestOperation, values: Given[], fixedNames: string[]): string {
  const names = [...parameters, ...security.flat()].filter(({ place }) => place === "query").map(({ name }) => name);
  const pairs = values.flatMap(([parameter, value]) => {
    const taken = [...fixedNames, ...names.filter((name) => name !== parameter.name)];
    return refuseClash(parameter.argument, pairsOf(parameter, value), taken);
  });
  return formOf(pairs);
}

function headerOf({ argument, explode }: Parameter, value: Json): string {
  const text = joined(value, explode, ",", (part) => part);
  if (/^[\t\x20-\x7e\xa0-\xff]*$/.test(text) && !/^[\t ]|[\t ]$/.test(text)) return text;
  const cause = `"${argument}" travels in a header, which cannot hold line breaks, control or non-Latin characters, nor spaces at its ends.`;
  throw badArgument(cause, "Remove or encode them.");
}
