// Delivers a notice as a POST that follows Standard Webhooks.

import { stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { classifyFetchError } from "../../communication/http.ts";
import { createPlainFetch } from "../../communication/plain-fetch.ts";
import { signedHeaders } from "../../communication/webhooks.ts";
import type { PostSubscription } from "../../config/notify.ts";
import { noticeLimits } from "../../limits/triggers.ts";
import type { Notice } from "./notice.ts";

/** Gives why it was not taken. Only a 2xx counts, and no redirect is followed. */
export async function postNotice(
  { name, remote, secrets }: PostSubscription,
  notice: Notice,
  stopped: AbortSignal,
): Promise<Problem | undefined> {
  const client = createPlainFetch(remote, name);
  const body = Buffer.from(stringifyJson(notice));
  const headers = {
    "content-type": "application/json",
    ...(secrets.length > 0 && signedHeaders(secrets, notice.id, body)),
  };
  const timeout = AbortSignal.timeout(noticeLimits.timeoutMs);
  const refused = (how: string): Problem => ({
    code: "NOTICE_REFUSED",
    cause: `${name} ${how}.`,
    remedy: "Check that server, and the url and secret under notify.",
  });
  try {
    const signal = AbortSignal.any([stopped, timeout]);
    const { ok, status } = await client.fetch(remote.url, {
      method: "POST",
      headers,
      body,
      signal,
      redirect: "manual",
    });
    return ok ? undefined : refused(`answered ${status}`);
  } catch (error) {
    if (timeout.aborted || stopped.aborted) return refused("did not answer in time");
    return classifyFetchError(error).problem;
  } finally {
    await client.close();
  }
}
