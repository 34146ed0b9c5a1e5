// Who is signed in to the console. Sessions are in the store, so every server knows them and a restart ends none.
// Each is encrypted with its own token, which only the browser has: the store alone opens nothing.
import { createHash, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { CompactEncrypt, compactDecrypt } from "jose";
import { hasCode, type ProblemError } from "../../common/problem.ts";
import { signInLimits } from "../../limits/sign-in.ts";
import type { KeyValues } from "../../store/key-values.ts";
import { refusal } from "../refusal.ts";
import type { Claims, Grant, Provider } from "./provider.ts";

interface Session {
  sealedGrant: string;
  endsAt: number;
  /** When the provider was last asked. */
  checkedAt: number;
  /** A process is asking it now, and has until then. */
  checkingUntil?: number;
}

const tokenPrefix = "hps_";

export const isSessionToken = (token: string): boolean => token.startsWith(tokenPrefix);

const hash = (purpose: string, secret: string): Buffer => createHash("sha256").update(`${purpose} ${secret}`).digest();

const seal = (secret: string, value: unknown): Promise<string> =>
  new CompactEncrypt(Buffer.from(JSON.stringify(value)))
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .encrypt(hash("seal", secret));

const open = async <T>(secret: string, sealed: string): Promise<T> =>
  JSON.parse(Buffer.from((await compactDecrypt(sealed, hash("seal", secret))).plaintext).toString()) as T;

const ended = (): ProblemError => refusal("UNAUTHORIZED", "This sign-in has ended.", "Sign in again.");

export class Sessions {
  readonly #values: KeyValues;
  readonly #provider: Provider;
  readonly #client: string;

  /** `client` names the provider and our id there. A session of another is not found. */
  constructor(values: KeyValues, provider: Provider, client: string) {
    this.#values = values;
    this.#provider = provider;
    this.#client = client;
  }

  #keyOf(kind: string, secret: string): string {
    return `${kind} ${hash(this.#client, secret).toString("hex")}`;
  }

  /** Keeps a value between two requests of a sign-in, for whoever has the secret. */
  async leave(secret: string, value: unknown, forMs: number): Promise<void> {
    await this.#values.set(this.#keyOf("sign-in", secret), await seal(secret, value), Date.now() + forMs);
  }

  /** Gives it once. */
  async collect<T>(secret: string): Promise<T | undefined> {
    const key = this.#keyOf("sign-in", secret);
    const sealed = await this.#values.get<string>(key);
    return sealed && (await this.#values.delete(key)) ? open<T>(secret, sealed) : undefined;
  }

  /** Gives the session's token. */
  async begin(grant: Grant): Promise<string> {
    const token = tokenPrefix + randomBytes(32).toString("base64url");
    const [checkedAt, endsAt] = [Date.now(), Date.now() + signInLimits.sessionMs];
    const session: Session = { sealedGrant: await seal(token, grant), endsAt, checkedAt };
    await this.#values.set(this.#keyOf("session", token), session, endsAt);
    return token;
  }

  /** What the provider said of the session's user, at the time `since` or later. */
  async claimsOf(token: string, since: number): Promise<Claims> {
    const key = this.#keyOf("session", token);
    for (;;) {
      const session = await this.#values.get<Session>(key);
      if (!session) throw ended();
      const grant = await open<Grant>(token, session.sealedGrant);
      const now = Date.now();
      if (session.checkedAt >= since && grant.until > now) return grant.claims;
      // One process asks at a time, as a provider takes a second use of a refresh token for theft.
      const held = { ...session, checkingUntil: now + 3 * signInLimits.providerMs };
      const isFree = (session.checkingUntil ?? 0) <= now;
      if (isFree && (await this.#values.swap(key, { from: session, to: held, until: session.endsAt })))
        return await this.#renew(key, token, held, grant);
      await sleep(signInLimits.pollMs);
    }
  }

  async #renew(key: string, token: string, held: Session, grant: Grant): Promise<Claims> {
    const checkedAt = Date.now();
    let session = held;
    // It finds nothing to change if the user has signed out meanwhile.
    const change = async (changes: Partial<Session>): Promise<void> => {
      const to = { ...session, ...changes };
      if (!(await this.#values.swap(key, { from: session, to, until: to.endsAt }))) throw ended();
      session = to;
    };
    try {
      const keep = async (refreshed: Grant): Promise<void> => change({ sealedGrant: await seal(token, refreshed) });
      const renewed = await this.#provider.renew(grant, keep);
      await change({ sealedGrant: await seal(token, renewed), checkedAt, checkingUntil: undefined });
      return renewed.claims;
    } catch (error) {
      if (!hasCode(error, "UNAUTHORIZED")) await change({ checkingUntil: undefined });
      else if (await this.#values.delete(key)) throw ended();
      throw error;
    }
  }

  /** Gives the provider's page for signing out there too, if it has one and can be reached. */
  async end(token: string): Promise<string | undefined> {
    const key = this.#keyOf("session", token);
    const session = await this.#values.get<Session>(key);
    if (!session || !(await this.#values.delete(key))) return undefined;
    return await this.#provider.endLogin(await open<Grant>(token, session.sealedGrant)).catch(() => undefined);
  }
}
