// Turns the provider's word about someone into a user of this host.
import { localUser } from "../../common/user.ts";
import type { OidcSettings, User } from "../../config/auth.ts";
import { serverLimits } from "../../limits/server.ts";
import { refusal } from "../refusal.ts";
import type { Claims } from "./provider.ts";

/** Throws for someone whom the config names neither by a group nor by name: a provider may know the whole world. */
export function memberOf(oidc: OidcSettings, claims: Claims): { name: string; user: User } {
  const { userClaim, groupsClaim } = oidc;
  const name = claims[userClaim];
  if (typeof name !== "string" || !/^[^\p{C}]+$/u.test(name) || name.length > serverLimits.keyChars) {
    const remedy = "Have the provider send it, or set auth.oidc.userClaim to one that it does send.";
    throw refusal("SIGN_IN_FORBIDDEN", `The provider gave no usable "${userClaim}" claim.`, remedy);
  }
  if (userClaim === "email" && String(claims.email_verified) === "false")
    throw refusal("SIGN_IN_FORBIDDEN", `The provider has not verified ${name}.`, "Verify that address there.");
  const named = oidc.users.get(name);
  if (name === localUser || named?.token) {
    const cause = `"${name}" is a user who signs in with a token, so the provider's user of that name is not let in.`;
    throw refusal("SIGN_IN_FORBIDDEN", cause, "If they are the same person, remove that user's token from the config.");
  }
  const claimed = [claims[groupsClaim]].flat().filter((group) => oidc.groups.has(group as string)) as string[];
  if (claimed.length === 0 && !named) {
    const remedy = `Ask to be added to one. If you are in one, the provider must send it in the "${groupsClaim}" claim.`;
    throw refusal("SIGN_IN_FORBIDDEN", `${name} is in no group that may use this host.`, remedy);
  }
  const scopes = [...(named?.scopes ?? []), ...claimed.flatMap((group) => oidc.groups.get(group) ?? [])];
  return { name, user: { scopes: [...new Set(scopes)], groups: [...new Set([...(named?.groups ?? []), ...claimed])] } };
}
