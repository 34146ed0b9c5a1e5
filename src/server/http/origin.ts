// Keeps other sites' pages away from a server that the user's browser can reach.
import { isIP } from "node:net";
import type { RequestHandler } from "express";
import { refusal } from "../refusal.ts";

const parse = (url: string): URL | undefined => (URL.canParse(url) ? new URL(url) : undefined);

/** `names` are the host names by which this server may be called, besides `localhost`. */
export function checkHostAndOrigin(names: readonly string[], publicUrl: string | undefined): RequestHandler {
  const outside = publicUrl === undefined ? undefined : new URL(publicUrl);
  const known = new Set(["localhost", outside?.hostname, ...names.map((name) => name.toLowerCase())]);
  return ({ headers: { host = "", origin } }, _response, next) => {
    const called = /^[\w.:[\]-]+$/.test(host) ? parse(`http://${host}`) : undefined;
    // DNS rebinding needs a name, so any address may stand here.
    if (!called || !(known.has(called.hostname) || isIP(called.hostname.replace(/^\[|\]$/g, "")))) {
      const remedy = "Start it with --public-url or --allow-host, and that name.";
      throw refusal("HOST_FORBIDDEN", `This server does not answer to "${host.slice(0, 100)}".`, remedy);
    }
    if (origin !== undefined && origin !== outside?.origin && parse(origin)?.host !== called.host) {
      const remedy = "Call it from its own console, or from a program. Behind a proxy, give --public-url.";
      throw refusal("ORIGIN_FORBIDDEN", `A page of ${origin.slice(0, 100)} may not call this server.`, remedy);
    }
    next();
  };
}

const contentPolicy = [
  "default-src 'self'",
  "img-src 'self' data:",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

export const setSafeHeaders: RequestHandler = (_request, response, next) => {
  response.set({
    "Content-Security-Policy": contentPolicy,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
  });
  next();
};
