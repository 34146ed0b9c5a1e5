import { connectRest } from "../../src/communication/rest/index.ts";
import type { Connection, RestEndpoint } from "../../src/communication/types.ts";
import { testContext } from "../contract/tools.ts";
import { writeFiles } from "../http/certificates.ts";
import { closing, type Handler, json, type Seen, serve } from "../http/servers.ts";

export const open = (openapi: string, more: Partial<RestEndpoint> = {}, context = testContext()): Connection =>
  closing(connectRest({ kind: "rest", openapi, headers: {}, ...more }, context));
export const fine: Handler = (_, response) => json(response, {});
export const documentOf = (more: object): string =>
  writeFiles({ "api.json": JSON.stringify({ openapi: "3.0.3", ...more }) });
export const content = (schema: object, type = "application/json"): object => ({ content: { [type]: { schema } } });
export const ref = (name: string): object => ({ $ref: `#/components/schemas/${name}` });

/** An API with one POST operation, `op`. */
export async function api(
  path: string,
  operation: object,
  handler = fine,
  more: object = {},
): Promise<[Connection, Seen[]]> {
  const { url, seen } = await serve(handler);
  const openapi = documentOf({ paths: { [path]: { post: { operationId: "op", ...operation } } }, ...more });
  return [open(openapi, { url: `${url}/v1/?key=planted`, headers: { "X-Key": "planted-too" } }), seen];
}
