// The config's `auth`: sign-in through an OpenID provider, and what its groups may do.
import { isLoopback } from "../common/proxy.ts";
import type { Rule } from "../plan/types.ts";
import { groupNamedBy } from "../policy/approvers.ts";
import { checkUrl, webSchemes } from "./endpoints.ts";
import type { Path, Reading } from "./reading.ts";
import type { Config } from "./schema.ts";

export interface User {
  token?: string;
  scopes: string[];
  groups?: string[];
}

export interface OidcSettings {
  issuer: string;
  clientId: string;
  clientSecret?: string;
  scope?: string;
  /** What a bearer token's `aud` may be, besides `clientId`. */
  audience: string[];
  userClaim: string;
  groupsClaim: string;
  /** Every group that the config names, with its scopes. */
  groups: Map<string, string[]>;
  /** The config's own, as they were before anyone signed in. */
  users: Map<string, User>;
}

export function readOidc(
  { auth }: Config,
  reading: Reading,
  isUnset: (path: Path) => boolean,
  { users, policy }: { users: Record<string, User>; policy: Rule[] },
): OidcSettings | undefined {
  if (!auth?.oidc) return undefined;
  const { issuer, clientId, clientSecret, scope, audience = [], userClaim = "sub", groupsClaim = "groups" } = auth.oidc;
  const at = ["auth", "oidc", "issuer"];
  if (!isUnset(at)) checkUrl(reading, at, issuer, webSchemes);
  if (issuer.startsWith("http:") && URL.canParse(issuer) && !isLoopback(new URL(issuer)))
    reading.report(at, "TLS_REQUIRED", "The provider would be reached without TLS.", "Use https://.");
  if (clientSecret) reading.secrets.add(clientSecret);
  const approvers = policy.flatMap(({ approve }) => (typeof approve === "object" && approve.by) || []);
  const groups = new Map(approvers.flatMap((name) => groupNamedBy(name) ?? []).map((group) => [group, [] as string[]]));
  for (const [group, scopes] of Object.entries(auth.oidc.groups ?? {})) groups.set(group, scopes);
  const claims = { userClaim, groupsClaim };
  const own = new Map(Object.entries(users));
  return { issuer, clientId, clientSecret, scope, audience: [audience].flat(), ...claims, groups, users: own };
}
