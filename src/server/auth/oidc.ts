// Everything that follows from one reading of `auth.oidc`.
import { createHash } from "node:crypto";
import type { OidcSettings } from "../../config/auth.ts";
import { signInLimits } from "../../limits/sign-in.ts";
import type { KeyValues } from "../../store/key-values.ts";
import { type Claims, Provider, type Vouched } from "./provider.ts";
import { isSessionToken, Sessions } from "./sessions.ts";

export class Oidc {
  readonly provider: Provider;
  readonly sessions: Sessions;
  /** The provider's last word on programs' tokens, by their hash. The oldest first. */
  readonly #bearers = new Map<string, Vouched & { checkedAt: number }>();

  constructor(settings: OidcSettings, values: KeyValues) {
    this.provider = new Provider(settings);
    this.sessions = new Sessions(values, this.provider, `${settings.issuer} ${settings.clientId}`);
  }

  /** Of a session's token, or one of the provider's own. With `afresh`, no earlier word of the provider will do. */
  async claimsOf(token: string, afresh: boolean): Promise<Claims> {
    const now = Date.now();
    const since = afresh ? now + 1 : now - signInLimits.recheckMs;
    if (isSessionToken(token)) return this.sessions.claimsOf(token, since);
    const key = createHash("sha256").update(token).digest("hex");
    const known = this.#bearers.get(key);
    if (known && known.checkedAt >= since && known.until > now) return known.claims;
    this.#bearers.delete(key);
    const vouched = await this.provider.checkBearer(token);
    this.#bearers.set(key, { ...vouched, checkedAt: now });
    const [oldest = ""] = this.#bearers.keys();
    if (this.#bearers.size > signInLimits.tokensRemembered) this.#bearers.delete(oldest);
    return vouched.claims;
  }
}
