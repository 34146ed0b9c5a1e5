// Says whose a bearer token is, by the config as it stands.

import { createHash } from "node:crypto";
import { hasCode } from "../../common/problem.ts";
import { localUser } from "../../common/user.ts";
import type { Settings } from "../../config/types.ts";
import type { Engine } from "../../host/host.ts";
import { memberOf } from "./members.ts";
import type { Oidc } from "./oidc.ts";

/** Tokens are looked up by hash, so that the time taken says nothing of them. */
const digest = (token: string): string => createHash("sha256").update(token).digest("hex");

export class Authenticator {
  readonly #host: Engine;
  readonly #localToken: string | undefined;
  readonly #holders = new WeakMap<Settings, Map<string, string>>();
  #oidc?: { of: string; opened: Promise<Oidc> };

  constructor(host: Engine, localToken: string | undefined) {
    this.#host = host;
    this.#localToken = localToken;
  }

  /** Of a token that the config or HOSTPROOF_TOKEN holds. */
  holderOf(token: string): string | undefined {
    const { settings } = this.#host;
    let holders = this.#holders.get(settings);
    if (!holders) {
      const held = [...Object.entries(settings.users), [localUser, { token: this.#localToken }] as const];
      holders = new Map(held.flatMap(([name, { token }]) => (token ? [[digest(token.trim()), name]] : [])));
      this.#holders.set(settings, holders);
    }
    return holders.get(digest(token));
  }

  /** Nothing unless the config names a provider. */
  oidc(): Promise<Oidc> | undefined {
    const { settings, store } = this.#host;
    const { oidc } = settings;
    if (!oidc) return undefined;
    const of = JSON.stringify({ ...oidc, groups: undefined, users: undefined });
    if (this.#oidc?.of !== of)
      this.#oidc = { of, opened: import("./oidc.ts").then(({ Oidc }) => new Oidc(oidc, store.keyValues)) };
    return this.#oidc.opened;
  }

  /**
   * Asks the provider, if there is one, and enters its user among the host's, with the scopes and groups that they
   * have now. Throws unless it vouches for the token.
   */
  async admit(token: string, afresh: boolean): Promise<string | undefined> {
    const claims = await (await this.oidc())?.claimsOf(token, afresh);
    const { oidc, users } = this.#host.settings;
    if (!claims || !oidc) return undefined;
    const { name, user } = memberOf(oidc, claims);
    users[name] = user;
    return name;
  }

  /** For a request that was let in a while ago. An outage of the provider or the store revokes nothing. */
  async isRevoked(token: string, user: string): Promise<boolean> {
    try {
      return (this.holderOf(token) ?? (await this.admit(token, false))) !== user;
    } catch (error) {
      return hasCode(error, "UNAUTHORIZED") || hasCode(error, "SIGN_IN_FORBIDDEN");
    }
  }

  async close(): Promise<void> {
    await (await this.#oidc?.opened)?.provider.close();
  }
}
