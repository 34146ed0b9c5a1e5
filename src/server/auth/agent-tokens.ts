// A token that has opened the gateway is in an agent's hands. It opens the HTTP API too, where it could otherwise give
// the approvals that the agent is refused as a caller, or run plans outside its session's rules.
import { scryptSync } from "node:crypto";
import { localUser } from "../../common/user.ts";
import type { Engine } from "../../host/host.ts";
import { gatewayLimits } from "../../limits/gateway.ts";
import { refusal } from "../refusal.ts";
import { isSessionToken } from "./sessions.ts";

const remedy =
  "A person must do this, with a token that no agent has. To free this user, give them a new token, and the agent a user of its own.";

export class AgentTokens {
  readonly #host: Engine;
  /** By token: its name in the store, and when this process last put it there. */
  readonly #known = new Map<string, { key: string; storedAt: number }>();

  constructor(host: Engine) {
    this.#host = host;
  }

  #lookUp(user: string, token: string): { key: string; storedAt: number } {
    const isOurs = user === localUser || this.#host.settings.users[user]?.token || isSessionToken(token);
    // Whoever holds one of an identity provider's tokens can get the next, so they all count as one.
    const credential = isOurs ? token : `provider ${user}`;
    let known = this.#known.get(credential);
    if (!known) {
      if (this.#known.size >= gatewayLimits.connections) this.#known.clear();
      // A slow hash, since a token from the config may be one that could be guessed.
      known = { key: `agent token ${scryptSync(credential, user, 16).toString("hex")}`, storedAt: 0 };
      this.#known.set(credential, known);
    }
    return known;
  }

  /** Resolves once every server of this store knows. */
  async add(user: string, token: string): Promise<void> {
    const [known, now] = [this.#lookUp(user, token), Date.now()];
    if (now - known.storedAt < gatewayLimits.idleMs) return;
    await this.#host.store.keyValues.set(known.key, true, now + gatewayLimits.agentTokenMs);
    known.storedAt = now;
  }

  async refuse(user: string, token: string): Promise<void> {
    if (!(await this.#host.store.keyValues.get(this.#lookUp(user, token).key))) return;
    const cause = "An agent has used this token at the gateway, so elsewhere it can only read and cancel.";
    throw refusal("AGENT_FORBIDDEN", cause, remedy);
  }
}
