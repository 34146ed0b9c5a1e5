import { APICallError } from "ai";
import { formatDuration } from "../../common/duration.ts";
import { messageOf, type Problem, ProblemError } from "../../common/problem.ts";
import { isOutOfCredit, isTooLong, toldPauseMs } from "./send.ts";
import { oneLine } from "./text.ts";
import type { Provider } from "./types.ts";

type Finding = [code: string, what: string, remedy: string];

function busy(error: APICallError): Finding {
  if (isOutOfCredit(error)) return ["MODEL_BUSY", "has no credit or quota left", "Check the account's billing."];
  const pauseMs = toldPauseMs(error) ?? 0;
  if (pauseMs < 1000)
    return ["MODEL_BUSY", "is over its rate limit or quota", "Wait and try again, or check the account."];
  return [
    "MODEL_BUSY",
    `is over its rate limit, and asks for a pause of ${formatDuration(Math.ceil(pauseMs / 1000) * 1000)}`,
    'Try again after that, or raise "limits.modelTimeout" so that the host waits.',
  ];
}

function findingOf(error: unknown, { kind }: Provider): Finding {
  const status = APICallError.isInstance(error) ? error.statusCode : undefined;
  if (!APICallError.isInstance(error) || status === undefined) {
    const remedy =
      kind === "ollama"
        ? 'Start it with "ollama serve", or set OLLAMA_HOST.'
        : "Check its address, its credentials, the network and HTTPS_PROXY.";
    return ["MODEL_DOWN", "could not be reached", remedy];
  }
  if (status < 400)
    return [
      "MODEL_NONSENSE",
      `sent no usable reply, with HTTP ${status}`,
      "Check that its address is that of the API.",
    ];
  if (status === 401 || status === 403)
    return ["MODEL_KEY_REFUSED", "refused the key", "Check the key and what it may use."];
  if (status === 404) {
    const remedy =
      kind === "ollama"
        ? 'Check the name with "ollama list", or fetch it with "ollama pull".'
        : "Check its name and address.";
    return ["MODEL_UNKNOWN", "was not found", remedy];
  }
  if (status === 429 || isOutOfCredit(error)) return busy(error);
  if (status === 413 || isTooLong(error))
    return ["MODEL_CONTEXT", "has no room for this prompt", 'Give it less text at once, or set "model.contextTokens".'];
  if (status >= 500) return ["MODEL_DOWN", `failed with HTTP ${status}`, "Try again later, or use another model."];
  return [
    "MODEL_REFUSED",
    `refused the call with HTTP ${status}`,
    "Check the model's name and settings, or use another model.",
  ];
}

/** Why a call failed. `quote` makes the provider's own words safe to show. */
export function explain(error: unknown, provider: Provider, quote: (text: string) => string): Problem {
  if (error instanceof ProblemError && error.problems[0]) return error.problems[0];
  const [code, what, remedy] = findingOf(error, provider);
  return { code, cause: `The model ${provider.label} ${what} (${quote(oneLine(messageOf(error)))}).`, remedy };
}
