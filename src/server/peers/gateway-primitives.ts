// The resources and prompts of the gateway's MCP servers: what is listed, and which call reads one.
import {
  type CallToolResult,
  type GetPromptResult,
  isSpecType,
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
} from "@modelcontextprotocol/server";
import type { JsonObject } from "../../common/json.ts";
import type { ListName, Subscribed } from "../../communication/types.ts";
import { gatewayLimits } from "../../limits/gateway.ts";
import { binds } from "../../policy/match.ts";
import { masked } from "./exact.ts";
import { type GatewayTools, namesOf, type Offered } from "./gateway-tools.ts";

export interface Reading {
  offered: Offered;
  args: JsonObject;
}

interface Listed {
  offered: Offered;
  item: JsonObject;
}

/** One item that is not well formed would have a client refuse the lists of all servers. */
const isWellFormed: Record<ListName, (item: unknown) => boolean> = {
  resources: isSpecType.Resource,
  resourceTemplates: isSpecType.ResourceTemplate,
  prompts: isSpecType.Prompt,
};

const scheme = "hostproof://";

/** A URI that begins so names its server. */
const prefixOf = ({ capability }: Offered): string => `${scheme}${encodeURIComponent(capability.entity)}/`;

const notFound = (words: string): ProtocolError => new ProtocolError(ProtocolErrorCode.InvalidParams, words);

/** One user's. A list is no call, as that of tools is none: clients ask for them unbidden. */
export class GatewayPrimitives {
  readonly #tools: GatewayTools;
  readonly #user: string;

  constructor(tools: GatewayTools, user: string) {
    this.#tools = tools;
    this.#user = user;
  }

  async #listed(list: ListName, servers: Offered[]): Promise<Listed[]> {
    const signal = AbortSignal.timeout(gatewayLimits.listMs);
    const ofServer = async (offered: Offered): Promise<Listed[]> => {
      const items = await this.#tools.host.registry
        .connection(this.#user, offered.capability.entity)
        .list?.(list, signal);
      return (items ?? []).filter(isWellFormed[list]).map((item) => ({ offered, item }));
    };
    return (await Promise.all(servers.map(ofServer))).flat();
  }

  /** URIs stay as they are, so that links in results work, unless two servers list the same. */
  async resources<Item>(list: "resources" | "resourceTemplates"): Promise<Item[]> {
    const listed = await this.#listed(list, await this.#tools.primitives(this.#user, "resources/read"));
    const key = list === "resources" ? "uri" : "uriTemplate";
    const owners = new Map<unknown, Set<Offered>>();
    for (const { offered, item } of listed) owners.set(item[key], (owners.get(item[key]) ?? new Set()).add(offered));
    const items = listed.map(({ offered, item }) => {
      const uri = String(item[key]);
      const isOwn = owners.get(uri)?.size === 1 && !uri.startsWith(scheme);
      return isOwn ? item : { ...item, [key]: prefixOf(offered) + uri };
    });
    return masked(items) as Item[];
  }

  async resource(uri: string): Promise<Reading> {
    const servers = await this.#tools.primitives(this.#user, "resources/read");
    const isNamed = uri.startsWith(scheme);
    const [offered, ...others] = isNamed
      ? servers.filter((one) => uri.startsWith(prefixOf(one)))
      : await this.#holdersOf(uri, servers);
    if (offered && others.length === 0)
      return { offered, args: { uri: isNamed ? uri.slice(prefixOf(offered).length) : uri } };
    if (isNamed || servers.length === 0) throw notFound(`Resource ${uri} not found.`);
    const choices = (offered ? [offered, ...others] : servers).map((one) => prefixOf(one) + uri);
    throw notFound(`${offered ? "Several servers list" : "No server lists"} ${uri}. Ask for ${choices.join(" or ")}`);
  }

  /**
   * No rule judges a subscription, as it is no call. So where one binds the reading of a server's resources, only a URI
   * that the server itself lists is sent to it.
   */
  async subscribe(uri: string, onUpdate: () => void, signal: AbortSignal): Promise<Subscribed> {
    const { offered, args } = await this.resource(uri);
    const { id, entity } = offered.capability;
    const { registry, settings } = this.#tools.host;
    const isListed = async (): Promise<boolean> =>
      (await this.#listed("resources", [offered])).some(({ item }) => item.uri === args.uri);
    if (settings.policy.some((rule) => binds(rule, [id])) && !(await isListed()))
      throw notFound(`A rule binds ${id}, so only the resources that ${entity} lists can be subscribed to.`);
    const tell = (): void => void (this.#tools.mayUse(this.#user, id) && onUpdate());
    const subscribed = await registry.connection(this.#user, entity).subscribe?.(String(args.uri), tell, signal);
    if (subscribed && "ended" in subscribed) return subscribed;
    throw new ProtocolError(ProtocolErrorCode.InternalError, subscribed?.cause ?? `${entity} cannot be reached.`);
  }

  /** Those that list it, or else a template that begins as it does. No server is tried on the chance that it has it. */
  async #holdersOf(uri: string, servers: Offered[]): Promise<Offered[]> {
    if (servers.length <= 1) return servers;
    const exact = (await this.#listed("resources", servers)).filter(({ item }) => item.uri === uri);
    const begins = ({ item }: Listed): boolean => uri.startsWith(String(item.uriTemplate).split("{", 1)[0] ?? "");
    const found = exact.length > 0 ? exact : (await this.#listed("resourceTemplates", servers)).filter(begins);
    return [...new Set(found.map(({ offered }) => offered))];
  }

  /** By the name that each has here, which is made as a tool's is. */
  async #prompts(): Promise<Map<string | undefined, Listed>> {
    const listed = await this.#listed("prompts", await this.#tools.primitives(this.#user, "prompts/get"));
    const byId = new Map(listed.map((one) => [`${one.offered.capability.entity}/${one.item.name}`, one]));
    const names = namesOf([...byId.keys()]);
    return new Map([...byId].map(([id, one]) => [names.get(id), one]));
  }

  async prompts<Item>(): Promise<Item[]> {
    return masked([...(await this.#prompts())].map(([name, { item }]) => ({ ...item, name }))) as Item[];
  }

  async prompt(name: string, given: Record<string, string> | undefined): Promise<Reading> {
    const found = (await this.#prompts()).get(name);
    if (!found) throw notFound(`Prompt ${name} not found.`);
    return { offered: found.offered, args: { name: String(found.item.name), ...(given && { arguments: given }) } };
  }
}

/** These results cannot say that they failed, so a refusal, a failure or a wait is an error of the protocol. */
function checked(result: CallToolResult): CallToolResult {
  if (!result.isError) return result;
  const words = result.content.flatMap((block) => (block.type === "text" ? block.text : []));
  throw new ProtocolError(ProtocolErrorCode.InternalError, words.join("\n"), result._meta);
}

export function resourceResult(result: CallToolResult, uri: string): ReadResourceResult {
  const { content, _meta } = checked(result);
  const contents = content.flatMap((block) =>
    block.type === "resource" ? [block.resource] : block.type === "text" ? [{ uri, text: block.text }] : [],
  );
  return { contents, _meta };
}

export function promptResult(result: CallToolResult): GetPromptResult {
  const { content, _meta: { description, ..._meta } = {} } = checked(result);
  const messages = content.map((block) => {
    const { role = "user", ...rest } = block as typeof block & { role?: "user" | "assistant" };
    return { role, content: rest };
  });
  return { ...(typeof description === "string" && { description }), messages, _meta };
}
