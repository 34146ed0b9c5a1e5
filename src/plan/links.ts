import type LinkHeader from "http-link-header";
import { lazyPackage } from "../common/lazy-package.ts";
import type { Evaluated } from "./evaluator-types.ts";
import type { HttpReply } from "./types.ts";
import { failed, ok } from "./wording.ts";

const linkHeader = lazyPackage<typeof LinkHeader>("http-link-header");

/** The address of the next page, as a reply's Link header gives it (RFC 8288). It may be relative. */
export function nextLinkOf(http: HttpReply | undefined): Evaluated<string | undefined> {
  try {
    return ok(
      linkHeader()
        .parse(http?.headers.link ?? "")
        .rel("next")[0]?.uri,
    );
  } catch {
    return failed({
      code: "PAGES_LINK",
      cause: "A page's Link header cannot be read, so there is no telling whether more pages follow.",
      remedy: "Say how to ask for the next page, with next under pages.",
    });
  }
}
