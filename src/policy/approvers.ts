// Who may answer a wait. Whoever may not is not shown its call either.
import { matchesPattern } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Delegation } from "./delegation.ts";

export interface Answerer {
  user: string;
  /** As the config has them now. Absent: every scope. */
  scopes?: readonly string[];
  groups?: readonly string[];
}

type Users = Readonly<Record<string, Omit<Answerer, "user">>>;

/** A user with the scopes that the config gives them. One whom it does not name has none. */
export const answererOf = (users: Users, user: string): Answerer =>
  user === localUser ? { user } : { user, scopes: users[user]?.scopes ?? [], groups: users[user]?.groups };

/** The NAME of `group:NAME`. */
export const groupNamedBy = (approver: string): string | undefined => /^group:(.+)$/s.exec(approver)?.[1];

function isNamed(approver: string, { user, groups = [] }: Answerer): boolean {
  const group = groupNamedBy(approver);
  return group === undefined ? approver === user : groups.includes(group);
}

export interface Requester {
  user: string;
  delegation?: Delegation;
}

interface Addressed {
  id: string;
  kind: string;
  call?: string;
  basis?: string;
  by?: string[];
  notRequester?: boolean;
}

/** Why this user may not answer. A user whom a rule names in `by` needs no scope. */
export function refuseAnswerer(requester: Requester, wait: Addressed, answerer: Answerer): Problem | undefined {
  const { user, scopes } = answerer;
  const refuse = (who: string): Problem => ({
    code: "ANSWER_FORBIDDEN",
    cause: `Wait ${wait.id} can be answered only by ${who}, and not by ${user}.`,
    remedy: "Have that user answer it. On the command line, --user names who answers.",
  });
  const isRequester = user === requester.user;
  // The token of a calling host opens the HTTP API too, and must not approve there what it may not as a caller.
  const isCallingHost = (requester.delegation?.chain.length ?? 0) > 0 && isRequester && user !== localUser;
  if (isCallingHost && wait.kind === "approval" && wait.basis !== "model")
    return refuse("someone other than the host that passed the request on");
  if (wait.notRequester && isRequester) return refuse("someone other than the requester");
  if (wait.by)
    return wait.by.some((approver) => isNamed(approver, answerer)) ? undefined : refuse(wait.by.join(" or "));
  if (!wait.notRequester && !isRequester && user !== localUser) return refuse(requester.user);

  const call = wait.call ?? "";
  // A requester needs no scope for the host's own steps. Another user does: their arguments may come from any call.
  const needsScope = !isRequester || (wait.kind === "approval" && !call.startsWith("host/"));
  const inScope = scopes?.some((pattern) => matchesPattern(pattern, call)) ?? true;
  return needsScope && !inScope ? refuse("a user whose scopes cover its call") : undefined;
}

export const mayAnswer = (requester: Requester, wait: Addressed, answerer: Answerer): boolean =>
  refuseAnswerer(requester, wait, answerer) === undefined;
