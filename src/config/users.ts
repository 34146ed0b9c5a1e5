import { didYouMean } from "../common/suggest.ts";
import { localUser } from "../common/user.ts";
import type { Rule } from "../plan/types.ts";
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
    users[name] = defined({ token, scopes: written.scopes ?? [] });
  }
  return users;
}

export function checkApprovers(policy: Rule[], users: Settings["users"], reading: Reading): void {
  const known = [localUser, ...Object.keys(users)];
  policy.forEach(({ approve }, rule) => {
    if (typeof approve !== "object") return;
    approve.by?.forEach((name, index) => {
      if (known.includes(name)) return;
      reading.report(
        ["policy", rule, "approve", "by", index],
        "CONFIG_USER_UNKNOWN",
        `This rule wants the approval of "${name}", who is not a user.`,
        `Add them under users, or write "${localUser}" for the user at the keyboard.${didYouMean(name, known)}`,
      );
    });
  });
}
