import { entityOf, matchesPattern } from "../common/capability.ts";
import type { Settings } from "./types.ts";

/** The MCP servers that a pattern of `gateway` reaches. Only their resources and prompts can be read. */
export const serversOfGateway = ({ entities, gateway }: Settings): string[] =>
  entities
    .filter(({ endpoint }) => endpoint.kind === "mcp-stdio" || endpoint.kind === "mcp-http")
    .map(({ name }) => name)
    .filter((name) => gateway.some((pattern) => matchesPattern(entityOf(pattern), name)));
