// Signing in to the console through the provider. It ends in a bearer token and no cookie, so that no other site's
// page can act as the user, and each tab acts as the user that it shows.
import { randomBytes } from "node:crypto";
import { type Request, type Response, Router } from "express";
import { ProblemError } from "../../common/problem.ts";
import type { OidcSettings } from "../../config/auth.ts";
import type { Engine } from "../../host/host.ts";
import { serverLimits } from "../../limits/server.ts";
import { signInLimits } from "../../limits/sign-in.ts";
import type { Authenticator } from "../auth/authenticator.ts";
import { memberOf } from "../auth/members.ts";
import type { Oidc } from "../auth/oidc.ts";
import type { Grant, Login } from "../auth/provider.ts";
import { refusal } from "../refusal.ts";
import { addressOf, limitRate, tokenOf } from "./guard.ts";
import { readJson } from "./json.ts";

const textOf = (value: unknown): string => (typeof value === "string" ? value.slice(0, serverLimits.keyChars) : "");

const lapsed = (): ProblemError =>
  refusal("UNAUTHORIZED", "This sign-in took too long, or was used.", "Sign in again.");

/** `url` is where browsers reach this server. */
export function signInRoutes(host: Engine, authenticator: Authenticator, url: string): Router {
  const router = Router();
  const oidc = (): Promise<Oidc> =>
    authenticator.oidc() ??
    Promise.reject(refusal("NOT_FOUND", "This server has no sign-in provider.", "Sign in with a token."));

  /** A person is looking at these pages, so a refusal goes back to the console too. */
  const redirecting =
    (target: (request: Request) => Promise<string>) =>
    async (request: Request, response: Response): Promise<void> => {
      const failed = (error: unknown): string => {
        if (!(error instanceof ProblemError)) throw error;
        const { code, cause, remedy } = host.settings.secrets.redact(error.problems)[0] ?? {};
        response.locals.code = code;
        return `${url}/#signin-error=${encodeURIComponent(`${cause} ${remedy}`)}`;
      };
      response.redirect(await target(request).catch(failed));
    };

  router.get("/auth/methods", (_request, response) => void response.json({ oidc: host.settings.oidc !== undefined }));
  router.use("/auth", limitRate(signInLimits.loginsPerMinute, addressOf));

  // The console makes `state` and checks it on return, so nobody can finish a sign-in in another's browser.
  router.get(
    "/auth/login",
    redirecting(async ({ query }) => {
      const { provider, sessions } = await oidc();
      const { login, url: page } = await provider.beginLogin(`${url}/auth/callback`);
      await sessions.leave(`login ${login.state}`, { login, state: textOf(query.state) }, signInLimits.loginMs);
      return page;
    }),
  );

  router.get(
    "/auth/callback",
    redirecting(async ({ query, originalUrl }) => {
      const { provider, sessions } = await oidc();
      const begun = await sessions.collect<{ login: Login; state: string }>(`login ${textOf(query.state)}`);
      if (!begun) throw lapsed();
      const grant = await provider.finishLogin(begun.login, new URL(originalUrl, url).search);
      memberOf(host.settings.oidc as OidcSettings, grant.claims);
      // An address stays in the browser's history, so it holds only a code that works once.
      const code = randomBytes(32).toString("base64url");
      await sessions.leave(`code ${code}`, grant, signInLimits.codeMs);
      return `${url}/#signin=${code}&state=${encodeURIComponent(begun.state)}`;
    }),
  );

  router.post("/auth/token", ...readJson, async ({ body }, response) => {
    const { sessions } = await oidc();
    const grant = await sessions.collect<Grant>(`code ${textOf(body?.code)}`);
    if (!grant) throw lapsed();
    response.json({ token: await sessions.begin(grant) });
  });

  router.post("/auth/logout", async (request, response) => {
    response.json({ url: await (await authenticator.oidc())?.sessions.end(tokenOf(request) ?? "") });
  });

  return router;
}
