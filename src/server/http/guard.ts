// What stands before every route that needs a token: who calls, how often, and with what body.
import { createHash } from "node:crypto";
import type { RequestHandler, Response } from "express";
import { MemoryStore, type Options, rateLimit } from "express-rate-limit";
import { localUser } from "../../common/user.ts";
import type { Settings } from "../../config/types.ts";
import { serverLimits } from "../../limits/server.ts";
import { refusal } from "../refusal.ts";
import { readJson } from "./json.ts";

const minuteMs = 60_000;

/** The user whose token the request carried. */
export const userOf = (response: Response): string => response.locals.user as string;

/** Tokens are looked up by hash, so that the time taken says nothing of them. */
const digest = (token: string): string => createHash("sha256").update(token.trim()).digest("hex");

function authenticate(users: Settings["users"], localToken: string | undefined): RequestHandler {
  const holders = new Map<string, string>();
  if (localToken) holders.set(digest(localToken), localUser);
  for (const [name, { token }] of Object.entries(users)) if (token) holders.set(digest(token), name);
  const wrong = new MemoryStore();
  wrong.init({ windowMs: minuteMs } as Options);
  const lastSeenAt = new Map<string, string>();
  return async ({ headers, socket }, response, next) => {
    const token = /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];
    const user = token === undefined ? undefined : holders.get(digest(token));
    const address = socket.remoteAddress ?? "";
    // Past the limit a right guess is refused too, or guessing would go on. Whoever was already in stays in.
    if (token !== undefined && (user === undefined || lastSeenAt.get(user) !== address)) {
      const tries = await (user === undefined ? wrong.increment(address) : wrong.get(address));
      if ((tries?.totalHits ?? 0) > serverLimits.wrongTokensPerMinute) {
        response.set("Retry-After", "60");
        throw refusal("LIMIT_RATE", "Too many wrong tokens came from your address.", "Wait a minute.");
      }
    }
    if (user === undefined) {
      const cause = token === undefined ? "This needs a bearer token." : "This token is not known here.";
      const remedy = 'Send "Authorization: Bearer TOKEN", with a user\'s token or HOSTPROOF_TOKEN.';
      throw refusal("UNAUTHORIZED", cause, remedy);
    }
    lastSeenAt.set(user, address);
    response.locals.user = user;
    next();
  };
}

const limitRate = (limit: number): RequestHandler =>
  rateLimit({
    windowMs: minuteMs,
    limit,
    standardHeaders: "draft-6",
    legacyHeaders: false,
    validate: false,
    keyGenerator: (_request, response) => userOf(response),
    handler: (_request, _response, next) =>
      next(refusal("LIMIT_RATE", `You may make ${limit} requests a minute.`, "Wait as long as Retry-After says.")),
  });

export function createGuard(
  users: Settings["users"],
  { token, rateLimit = serverLimits.requestsPerMinute }: { token?: string; rateLimit?: number },
): RequestHandler[] {
  return [authenticate(users, token), limitRate(rateLimit), ...readJson];
}
