import { expect, test } from "vitest";
import { failure, retryAfterOf } from "./failure.ts";

const problem = { code: "FAILED", cause: "It failed.", remedy: "Look." };
const kindOf = (words: string): string => failure("refused", problem, { words }).kind;

test.each([
  "The upstream request timed out",
  "timeout of 5000ms exceeded",
  "httpx.ReadTimeout",
  "504 Gateway Time-out",
  "ESOCKETTIMEDOUT",
  "4 DEADLINE_EXCEEDED",
  "The bank did not respond",
  "read ECONNRESET",
  "socket hang up",
  "ConnectionResetError(104)",
  "An existing connection was forcibly closed",
  "Lost connection to MySQL server during query",
  "RemoteDisconnected('Remote end closed connection without response')",
  'Post "https://bank.example/pay": EOF',
  "context canceled",
  "This operation was aborted",
  "TypeError: fetch failed",
  "Request failed with status code 502",
  "HTTPError: 503",
  "Service Unavailable",
  "Internal error",
  "Cannot read properties of undefined (reading 'id')",
  "The payment may have gone through",
  "terminated",
  "Error: aborted",
  "httpx.ReadError",
  "asyncio.CancelledError",
  "MySQL server has gone away",
  "14 UNAVAILABLE: io exception",
  "It did not complete in 30s",
  "Unexpected end of JSON input",
  `Unexpected token '<', "<!DOCTYPE "... is not valid JSON`,
  "Request failed (503)",
  "KeyError: 'id'",
  "'NoneType' object has no attribute 'id'",
])("%s leaves a refusal in doubt", (words) => {
  expect(kindOf(words)).toBe("unknown");
});

test.each([
  "The card has expired",
  "Insufficient funds: 500 needed",
  "Error: 550 is over the limit",
  "The account is closed",
  "The contract was terminated",
  "The argument filter is not valid JSON",
  "E11000 duplicate key error",
  "The payment link was closed by its owner",
  "The lifetime outstanding balance is too high",
  "timeout must be a positive number",
  "Invalid timeout",
  "Invoice 503 not found",
  "Request failed with status code 404",
  "connect ECONNREFUSED 127.0.0.1:9",
])("%s is a plain refusal", (words) => {
  expect(kindOf(words)).toBe("reported");
});

test("words never move a failure away from unknown, nor cast doubt on what was not sent", () => {
  expect(failure("internal-error", problem, { words: "Nothing was charged" }).kind).toBe("unknown");
  expect(failure("unsent", problem, { words: "connect timed out" }).kind).toBe("nothing-ran");
});

test("a sign at the end of a long text is found", () => {
  expect(kindOf(`${"connection a ".repeat(50_000)}${"-".repeat(500_000)} timed out`)).toBe("unknown");
});

test.each([
  [{ "retry-after": "2" }, 2000],
  [{ "retry-after": "Thu, 01 Jan 2026 00:00:30 GMT", date: "Thu, 01 Jan 2026 00:00:00 GMT" }, 30_000],
  [{ "retry-after": "soon" }, undefined],
])("%j asks for a wait of %s ms", (headers, ms) => {
  expect(retryAfterOf(new Headers(headers))).toBe(ms);
});
