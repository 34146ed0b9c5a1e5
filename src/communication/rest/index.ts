import { pathToFileURL } from "node:url";
import { isObject, type Json } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { createFetch, type HttpClient } from "../http.ts";
import {
  badUrl,
  closedLink,
  credentialHeaders,
  demandTls,
  originOf,
  parseUrl,
  refusal,
  withoutCredentials,
} from "../link.ts";
import { quoter } from "../peer-text.ts";
import { type Api, connectStateless, type Operation } from "../stateless.ts";
import type { Connection, ConnectionContext, Remote, RestEndpoint } from "../types.ts";
import { type OpenApi, readerOf, readOpenApi } from "./document.ts";
import { type Choices, operationsOf, type RestOperation } from "./operations.ts";
import { outcomeOf } from "./reply.ts";
import { requestOf } from "./request.ts";

// Each user has a connection, and each connection is described again and again. They share the work on a document.
const documents = new WeakMap<RestEndpoint, OpenApi>();
const conversions = new WeakMap<OpenApi, Map<string, ReturnType<typeof operationsOf>>>();

function operationsIn(document: OpenApi, choices: Choices): ReturnType<typeof operationsOf> {
  const known = conversions.get(document) ?? new Map<string, ReturnType<typeof operationsOf>>();
  const key = JSON.stringify(choices);
  const converted = known.get(key) ?? operationsOf(document, choices);
  conversions.set(document, known.set(key, converted));
  return converted;
}

export function connectRest(endpoint: RestEndpoint, context: ConnectionContext): Connection {
  const { entity } = context;
  const clients = new Map<string, HttpClient>();
  const isLocal = !/^https?:\/\//i.test(endpoint.openapi);
  let closed = false;

  function fetchFor(remote: Remote, given: ConnectionContext): typeof fetch {
    if (closed) throw closedLink(entity);
    const client = clients.get(remote.url) ?? createFetch(remote, given);
    clients.set(remote.url, client);
    return client.fetch;
  }

  /** A document that is kept apart from its API gets none of the API's credentials. */
  function documentFetch(source: URL): typeof fetch {
    const apart = endpoint.url !== undefined && parseUrl(endpoint.url)?.origin !== source.origin;
    if (apart) return fetchFor(...withoutCredentials(endpoint.openapi, endpoint, context));
    return fetchFor({ ...endpoint, url: endpoint.url ?? endpoint.openapi }, context);
  }

  function bind(operation: RestOperation, base: URL, remote: Remote): Operation {
    return {
      offer: operation.offer,
      prepare(call) {
        const atHome = base.origin === parseUrl(remote.url)?.origin;
        const credentials = atHome ? credentialHeaders(remote, context) : new Headers();
        const { url, keyed, ...request } = requestOf(operation, call, base, { entity, headers: credentials });
        const signedIn =
          credentials.has("authorization") || [...credentials.keys()].some((name) => /key|token|cookie/.test(name));
        return async (signal) => {
          const response = await fetchFor(remote, context)(url, { ...request, signal });
          return outcomeOf(
            { operation, effect: call.effect, keyed, signedIn },
            response,
            context,
            quoter(remote, context),
          );
        };
      },
    };
  }

  /** An API need serve nothing at its base, so nearly any reply shows that it is there. */
  async function tryAddress(base: URL, remote: Remote, signal: AbortSignal): Promise<Problem[]> {
    const { status } = await fetchFor(remote, context)(base, { method: "HEAD", redirect: "manual", signal });
    const cause = `${entity} answered HTTP ${status} at ${originOf(base)}.`;
    if ([502, 503, 504].includes(status)) throw refusal("ENTITY_UNREACHABLE", cause, "Check that the API is running.");
    const remedy = `If its operations do too, correct its headers, or run "hostproof credentials set ${entity}".`;
    return status === 401 ? [{ code: "AUTH_REQUIRED", cause, remedy }] : [];
  }

  async function load(signal: AbortSignal): Promise<Api> {
    const source = isLocal ? pathToFileURL(endpoint.openapi) : parseUrl(endpoint.openapi);
    if (!source) throw badUrl(entity, "http or https");
    const read = readerOf(entity, documentFetch(source), signal);
    const document = await readOpenApi(source, read, documents.get(endpoint));
    documents.set(endpoint, document);
    const base =
      endpoint.url === undefined ? serverOf(document.root.servers ?? [{ url: "/" }], source) : parseUrl(endpoint.url);
    if (!base && endpoint.url === undefined) {
      const cause = `The OpenAPI document of ${entity} does not say where the API is.`;
      throw refusal("BAD_URL", cause, `Give ${entity} a url in the config.`);
    }
    if (!base || !/^https?:$/.test(base.protocol)) throw badUrl(entity, "http or https");
    demandTls(base, endpoint, entity);
    // A local document is the user's word, as the config is. A fetched one cannot move the credentials elsewhere.
    const remote = { ...endpoint, url: endpoint.url ?? (isLocal ? base.href : endpoint.openapi) };
    const configured = Object.keys(endpoint.headers).map((name) => name.toLowerCase());
    const supplied = [...configured, ...Object.keys(context.vault.headers()).map((name) => name.toLowerCase())];
    const { operations, warnings: faults } = operationsIn(document, {
      configured,
      supplied,
      only: endpoint.operations,
    });
    const warnings = [...faults];
    if (base.origin !== parseUrl(remote.url)?.origin) {
      const cause = `The OpenAPI document of ${entity} leads to ${originOf(base)}, which gets none of its credentials.`;
      warnings.push({
        code: "FOREIGN_ORIGIN",
        cause,
        remedy: `If it needs them, make that address the url of ${entity}.`,
      });
    }
    if (context.triesAddress) warnings.push(...(await tryAddress(base, remote, signal)));
    const bound = operations.map((operation) => {
      const own = endpoint.url === undefined ? serverOf(operation.servers, source) : undefined;
      return bind(operation, own ?? base, remote);
    });
    const { title } = isObject(document.root.info) ? document.root.info : {};
    return { description: typeof title === "string" ? title : undefined, operations: bound, warnings };
  }

  return connectStateless(context, load, async () => {
    closed = true;
    await Promise.all([...clients.values()].map((client) => client.close()));
  });
}

/** The first server, with its variables at their defaults. */
function serverOf(servers: Json | undefined, source: URL): URL | undefined {
  const [server] = Array.isArray(servers) ? servers : [];
  if (!isObject(server) || typeof server.url !== "string") return undefined;
  const address = server.url.replace(/\{([^}]+)\}/g, (whole, name: string) => {
    const variable = isObject(server.variables) ? server.variables[name] : undefined;
    return isObject(variable) && variable.default !== undefined ? String(variable.default) : whole;
  });
  const url = address.includes("{") ? undefined : parseUrl(address, source);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}
