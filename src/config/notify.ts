// The config's `notify`: who is told of which waits and endings.
import { entityOf } from "../common/capability.ts";
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import { isLoopback } from "../common/proxy.ts";
import { didYouMean } from "../common/suggest.ts";
import { localUser } from "../common/user.ts";
import type { Remote } from "../communication/types.ts";
import type { Subscription } from "../journal/notices.ts";
import { mayCall } from "../policy/scopes.ts";
import { checkUrl, webSchemes } from "./endpoints.ts";
import { checkTemplates } from "./expressions.ts";
import type { Path } from "./reading.ts";
import type { Config, NotifyConfig } from "./schema.ts";
import { noteUrl } from "./secrecy.ts";
import { checkNamedUser, readSecrets, type Surroundings } from "./triggers.ts";

export interface CallSubscription extends Subscription {
  call: string;
  with: JsonObject;
  user: string;
}

export interface PostSubscription extends Subscription {
  remote: Remote;
  secrets: string[];
}

export type Recipient = CallSubscription | PostSubscription;

/** What `notice` offers an expression. */
export const noticeFields = [
  ...["id", "kind", "at", "text", "url", "count", "items"],
  ...["run", "user", "playbook", "trigger", "wait", "step", "call", "status", "args", "hops"],
] as const;

interface NotifySurroundings extends Surroundings {
  entities: string[];
  /** The section before its variables were expanded. */
  written: Json | undefined;
}

/** The host as it is written, so that the name is the same whether or not a variable is set, and holds no secret. */
function hostAsWritten(entry: Json | undefined): string {
  const url = isObject(entry) ? String(entry.url) : "";
  return /:\/\/(?:[^/@]*@)?([^/?#]+)/.exec(url)?.[1] ?? url;
}

function readCall(
  around: NotifySurroundings,
  path: Path,
  entry: NotifyConfig,
): Omit<CallSubscription, keyof Subscription> {
  const { reading, entities } = around;
  const { call = "", user = localUser } = entry;
  if (!entities.includes(entityOf(call)) || !call.includes("/")) {
    const remedy = `Give ENTITY/NAME, as "hostproof registry list" shows it.${didYouMean(entityOf(call), entities)}`;
    reading.report([...path, "call"], "CONFIG_NOTIFY", `"${call}" is no capability of an entity.`, remedy);
  } else if (!mayCall(checkNamedUser(around, path, user), call))
    reading.report([...path, "user"], "CONFIG_NOTIFY", `${call} is outside the scopes of ${user}.`, "Widen them.");
  const args = (entry.with ?? {}) as JsonObject;
  checkTemplates(reading, [...path, "with"], args, { notice: noticeFields });
  return { call, with: args, user };
}

function readPost(around: Surroundings, path: Path, entry: NotifyConfig): Omit<PostSubscription, keyof Subscription> {
  const { reading } = around;
  const { url = "", secret, insecure } = entry;
  const at = [...path, "url"];
  if (!around.isUnset(at)) checkUrl(reading, at, url, webSchemes);
  noteUrl(reading.secrets, url, true);
  if (url.startsWith("http:") && URL.canParse(url) && !isLoopback(new URL(url)) && !insecure) {
    const remedy = 'Use https://, or add "insecure: true" if you trust the network.';
    reading.report(at, "TLS_REQUIRED", "These notices would cross the network without TLS.", remedy);
  }
  const secrets = secret === undefined ? [] : readSecrets(around, [...path, "secret"], secret, "standard");
  return { remote: { url, headers: {}, insecure }, secrets };
}

export function readNotify(config: Config, around: NotifySurroundings): Recipient[] {
  const { reading, written } = around;
  const taken = new Map<string, number>();
  return (config.notify ?? []).flatMap((entry, index): Recipient | [] => {
    const path = ["notify", index];
    const isCall = entry.call !== undefined;
    if (isCall === (entry.url !== undefined)) {
      reading.report(path, "CONFIG_NOTIFY", "A notice goes one way.", 'Give one of "call" and "url".');
      return [];
    }
    for (const key of isCall ? (["secret", "insecure"] as const) : (["with", "user"] as const)) {
      const cause = `"${key}" goes with "${isCall ? "url" : "call"}", which this entry lacks.`;
      if (entry[key] !== undefined) reading.report([...path, key], "CONFIG_NOTIFY", cause, "Remove it.");
    }
    const name = entry.name ?? entry.call ?? hostAsWritten(Array.isArray(written) ? written[index] : undefined);
    const nth = (taken.get(name) ?? 0) + 1;
    taken.set(name, nth);
    const subscription = {
      name: nth > 1 ? `${name} (${nth})` : name,
      on: [entry.on].flat(),
      args: entry.args === true,
    };
    return { ...subscription, ...(isCall ? readCall(around, path, entry) : readPost(around, path, entry)) };
  });
}
