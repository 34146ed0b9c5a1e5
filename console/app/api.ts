// The console's only way to the server. Paths are relative, so that a proxy may serve it under a prefix.
import { parseJson, stringifyJson } from "../../src/common/json.ts";
import type { Problem } from "../../src/common/problem.ts";
import { endSession, session } from "./session.ts";
import { Signal } from "./signal.ts";

export class ApiError extends Error {
  /** 0: no reply came. */
  readonly status: number;
  readonly problems: Problem[];

  constructor(status: number, problems: Problem[]) {
    super(problems[0]?.cause);
    this.status = status;
    this.problems = problems;
  }
}

function unreachable(status = 0, mayHaveArrived = false): ApiError {
  const remedy = `Check that hostproof serve is running.${mayHaveArrived ? " What you sent may still have reached it." : ""}`;
  return new ApiError(status, [{ code: "UNREACHABLE", cause: "The server does not answer.", remedy }]);
}

export const asApiError = (error: unknown): ApiError => (error instanceof ApiError ? error : unreachable());

const slowMs = 4000;
const giveUpMs = 90_000;

/** How many requests have had no reply for longer than a user expects. */
export const overdue = new Signal(0);

/** Any request. Every wait for the server is shown once it is slow, and has an end. */
export async function call(path: string, init: RequestInit = {}): Promise<Response> {
  const silence = new AbortController();
  let isSlow = false;
  const timers = [
    setTimeout(() => {
      isSlow = true;
      overdue.set(overdue.value + 1);
    }, slowMs),
    setTimeout(() => silence.abort(), giveUpMs),
  ];
  const signal = init.signal ? AbortSignal.any([init.signal, silence.signal]) : silence.signal;
  const response = await fetch(path, { ...init, signal }).catch(() => undefined);
  timers.forEach(clearTimeout);
  if (isSlow) overdue.set(overdue.value - 1);
  if (response?.ok) return response;
  const { problems } = (await response?.json().catch(() => undefined)) ?? {};
  if (response && Array.isArray(problems)) throw new ApiError(response.status, problems);
  throw unreachable(response?.status, init.method === "POST");
}

/** A request to the API, as this tab's user. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const { token } = session.value;
  try {
    return await call(`api/${path}`, { ...init, headers: { Authorization: `Bearer ${token}`, ...init.headers } });
  } catch (error) {
    const { status, problems } = asApiError(error);
    const isCurrent = token !== undefined && token === session.value.token;
    if (isCurrent && status === 401)
      endSession({ code: "UNAUTHORIZED", cause: "Your sign-in has ended.", remedy: "Sign in again to go on." });
    else if (isCurrent && problems[0]?.code === "SIGN_IN_FORBIDDEN") endSession(problems[0]);
    throw error;
  }
}

/** Not `response.json()`, which would round the digits that a person approves. */
export const read = async <T>(response: Response): Promise<T> => parseJson(await response.text()) as T;

export const get = async <T>(path: string, signal?: AbortSignal): Promise<T> =>
  read<T>(await request(path, { signal }));

/** Counts the POSTs, so that lists need not wait for their next poll. One that was refused is news too. */
export const posted = new Signal(0);

export async function post<T>(path: string, body: object, headers: Record<string, string> = {}): Promise<T> {
  const init = {
    method: "POST",
    body: stringifyJson(body),
    headers: { "Content-Type": "application/json", ...headers },
  };
  try {
    return await read<T>(await request(path, init));
  } finally {
    posted.set(posted.value + 1);
  }
}

/** A plain link cannot send the token. The copy has no type of its own, so it is saved and never opened as a page. */
export async function download(path: string, name: string): Promise<void> {
  const bytes = await (await request(path)).blob();
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Not `randomUUID`, which plain HTTP off loopback does not have. */
export const randomId = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Server-sent events, a chunk's worth at a time. An EventSource cannot send a token. */
export async function* readEvents(response: Response): AsyncGenerator<{ name?: string; data: unknown }[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop() ?? "";
    yield blocks.flatMap((block) => {
      const field = (name: string): string | undefined =>
        block
          .split("\n")
          .find((line) => line.startsWith(`${name}: `))
          ?.slice(name.length + 2);
      const data = field("data");
      return data === undefined ? [] : [{ name: field("event"), data: parseJson(data) }];
    });
  }
}
