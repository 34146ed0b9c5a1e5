import { entityOf, matchesPattern } from "../common/capability.ts";
import type { Settings } from "./types.ts";

const isException = (pattern: string): boolean => pattern.startsWith("!");

/** The pattern itself, of one that may begin with `!`. */
export const barePattern = (pattern: string): string => (isException(pattern) ? pattern.slice(1) : pattern);

/** `!PATTERN` leaves capabilities out, wherever it stands in the list. */
export function isInGateway(gateway: readonly string[], id: string): boolean {
  const fitting = gateway.filter((pattern) => matchesPattern(barePattern(pattern), id));
  return fitting.length > 0 && !fitting.some(isException);
}

export const gatewayReaches = (gateway: readonly string[], entity: string): boolean =>
  gateway.some((pattern) => !isException(pattern) && matchesPattern(entityOf(pattern), entity));

/** The MCP servers that a pattern of `gateway` reaches. Only their resources and prompts can be read. */
export const serversOfGateway = ({ entities, gateway }: Settings): string[] =>
  entities
    .filter(({ endpoint }) => endpoint.kind === "mcp-stdio" || endpoint.kind === "mcp-http")
    .map(({ name }) => name)
    .filter((name) => gatewayReaches(gateway, name));
