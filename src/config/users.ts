import { didYouMean } from "../common/suggest.ts";
import { localUser } from "../common/user.ts";
import type { Rule } from "../plan/types.ts";
import { groupNamedBy } from "../policy/approvers.ts";
import { defined, type Path, type Reading } from "./reading.ts";
import type { Config } from "./schema.ts";
import type { Settings } from "./types.ts";

export function readUsers(config: Config, reading: Reading, isUnset: (path: Path) => boolean): Settings["users"] {
  // No prototype, so that nobody is a user just by being called "constructor".
  const users: Settings["users"] = Object.create(null);
  const ownerOf = new Map<string, string>();
  for (const [name, written] of Object.entries(config.users ?? {})) {
    const at = ["users", name, "token"];
    if (name === localUser || name.trim() === "") {
      const why = name === localUser ? ": that is the user at the keyboard, who has every scope" : "";
      reading.report(["users", name], "CONFIG_USER", `No user may be named "${name}"${why}.`, "Choose another name.");
    }
    const token = isUnset(at) ? undefined : written.token;
    if (token?.trim() === "")
      reading.report(at, "CONFIG_USER", `The token of "${name}" is empty.`, "Give one, or remove the key.");
    if (token) {
      const owner = ownerOf.get(token);
      if (owner !== undefined)
        reading.report(at, "CONFIG_USER", `"${name}" and "${owner}" have the same token.`, "Give each their own.");
      ownerOf.set(token, name);
      reading.secrets.add(token);
    }
    users[name] = defined({ token, scopes: written.scopes ?? [], groups: written.groups });
  }
  return users;
}

/** `hasProvider`: any group may turn out to have members. */
export function checkApprovers(policy: Rule[], users: Settings["users"], reading: Reading, hasProvider: boolean): void {
  const groups = Object.values(users).flatMap(({ groups = [] }) => groups.map((group) => `group:${group}`));
  const known = [localUser, ...Object.keys(users), ...groups];
  policy.forEach(({ approve }, rule) => {
    if (typeof approve !== "object") return;
    approve.by?.forEach((name, index) => {
      const isGroup = groupNamedBy(name) !== undefined;
      if (known.includes(name) || (isGroup && hasProvider)) return;
      const [who, remedy] = isGroup
        ? ["which nobody can be in", "Add auth.oidc, or list it under a user's groups."]
        : ["who is not a user", `Add them under users, or write "${localUser}" for the user at the keyboard.`];
      reading.report(
        ["policy", rule, "approve", "by", index],
        "CONFIG_USER_UNKNOWN",
        `This rule wants the approval of "${name}", ${who}.`,
        remedy + didYouMean(name, known),
      );
    });
  });
}

/** A rule's `by` may be written as one name. */
export const withApproversListed = (rule: Rule): Rule =>
  typeof rule.approve === "object" && typeof rule.approve.by === "string"
    ? { ...rule, approve: { ...rule.approve, by: [rule.approve.by] } }
    : rule;
