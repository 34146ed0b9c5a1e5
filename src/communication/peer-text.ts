import { Secrets } from "../common/secrets.ts";
import { remoteLimits } from "../limits/remote.ts";
import { credentialHeaders, parseUrl } from "./link.ts";
import type { ConnectionContext, Remote } from "./types.ts";

/** Makes a peer's words fit for a problem. */
export type Quote = (text: string, charsMax?: number) => string;

/** Error pages often echo the request. Secrets go before the text is cut short, or half of one could stay. */
export const quoter =
  (remote: Remote, context: ConnectionContext): Quote =>
  (text, charsMax = remoteLimits.quoteChars) => {
    const secrets = new Secrets();
    const url = parseUrl(remote.url);
    for (const value of [url?.password ?? "", ...(url?.searchParams.values() ?? [])]) secrets.add(value);
    try {
      for (const [, value] of credentialHeaders(remote, context)) secrets.add(value.replace(/^(Bearer|Basic) +/i, ""));
    } catch {
      // Headers that cannot be built were never sent, so no peer can echo them.
    }
    const clean = secrets.redactText(text).trim();
    return clean.length > charsMax ? `${clean.slice(0, charsMax)}…` : clean;
  };

/** Ends a sentence, with the peer's words if it gave any. */
export const saying = (words: string): string => (words ? `: ${words}${/[.!?…]$/.test(words) ? "" : "."}` : ".");
