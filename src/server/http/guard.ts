// What stands before every route that needs a token: who calls, how often, and with what body.
import type { Request, RequestHandler, Response } from "express";
import { ipKeyGenerator, MemoryStore, type Options, rateLimit } from "express-rate-limit";
import { hasCode } from "../../common/problem.ts";
import { serverLimits } from "../../limits/server.ts";
import type { AgentTokens } from "../auth/agent-tokens.ts";
import type { Authenticator } from "../auth/authenticator.ts";
import { refusal } from "../refusal.ts";
import { readJson } from "./json.ts";

const minuteMs = 60_000;

/** The user whose token the request carried. */
export const userOf = (response: Response): string => response.locals.user as string;

export const tokenOf = ({ headers }: Request): string | undefined =>
  /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1]?.trim();

/** The caller's, also behind a proxy that is trusted. An IPv6 caller has a whole range. */
export const addressOf = ({ ip = "" }: Request): string => ipKeyGenerator(ip);

/** A session's token or a JWT, which nobody can guess. */
const unguessable = /^hps_|^[\w-]+\.[\w-]+\.[\w-]+$/;

function authenticate(authenticator: Authenticator): RequestHandler {
  const wrong = new MemoryStore();
  wrong.init({ windowMs: minuteMs } as Options);
  const lastSeenAt = new Map<string, string>();
  const remedy = 'Send "Authorization: Bearer TOKEN", with a user\'s token or HOSTPROOF_TOKEN.';

  async function identify(request: Request, response: Response, token: string): Promise<string> {
    const address = addressOf(request);
    const checkTries = (tries: { totalHits: number } | undefined): void => {
      if ((tries?.totalHits ?? 0) <= serverLimits.wrongTokensPerMinute) return;
      response.set("Retry-After", "60");
      throw refusal("LIMIT_RATE", "Too many wrong tokens came from your address.", "Wait a minute.");
    };
    // Past the limit a right guess is refused too, or guessing would go on. Whoever was already in stays in.
    const holder = authenticator.holderOf(token);
    const isExempt = holder === undefined ? unguessable.test(token) : lastSeenAt.get(holder) === address;
    if (!isExempt) checkTries(await wrong.get(address));
    if (holder !== undefined) {
      lastSeenAt.set(holder, address);
      return holder;
    }
    try {
      const member = await authenticator.admit(token, request.method !== "GET");
      if (member === undefined) throw refusal("UNAUTHORIZED", "This token is not known here.", remedy);
      return member;
    } catch (error) {
      if (hasCode(error, "UNAUTHORIZED")) checkTries(await wrong.increment(address));
      throw error;
    }
  }

  return async (request, response, next) => {
    const token = tokenOf(request);
    if (token === undefined) throw refusal("UNAUTHORIZED", "This needs a bearer token.", remedy);
    response.locals.user = await identify(request, response, token);
    // A stream may outlast its token.
    const recheck = async (): Promise<void> => {
      if (await authenticator.isRevoked(token, userOf(response))) response.destroy();
    };
    const timer = setInterval(recheck, serverLimits.heartbeatMs).unref();
    if (response.closed) clearInterval(timer);
    response.once("close", () => clearInterval(timer));
    next();
  };
}

/** Stands after the guard. The token of an agent behind the gateway may only read, and post to the paths that are `open`. */
export const keepAgentsOut =
  (agentTokens: AgentTokens, open?: RegExp): RequestHandler =>
  async (request, response, next) => {
    const isHarmless = request.method === "GET" || request.method === "HEAD" || open?.test(request.path);
    if (!isHarmless) await agentTokens.refuse(userOf(response), tokenOf(request) as string);
    next();
  };

export const limitRate = (limit: number, keyOf: (request: Request, response: Response) => string): RequestHandler =>
  rateLimit({
    windowMs: minuteMs,
    limit,
    standardHeaders: "draft-6",
    legacyHeaders: false,
    validate: false,
    keyGenerator: keyOf,
    handler: (_request, _response, next) =>
      next(refusal("LIMIT_RATE", `You may make ${limit} requests a minute.`, "Wait as long as Retry-After says.")),
  });

export function createGuard(
  authenticator: Authenticator,
  requestsPerMinute: number = serverLimits.requestsPerMinute,
): RequestHandler[] {
  return [authenticate(authenticator), limitRate(requestsPerMinute, (_, response) => userOf(response)), ...readJson];
}
