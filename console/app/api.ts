// The console's only way to the server. Paths are relative, so that a proxy may serve it under a prefix.
import { parseJson, stringifyJson } from "../../src/common/json.ts";
import type { Problem } from "../../src/common/problem.ts";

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

const unreachable = (status = 0): ApiError =>
  new ApiError(status, [
    { code: "UNREACHABLE", cause: "The server does not answer.", remedy: "Check that hostproof serve is running." },
  ]);

export const asApiError = (error: unknown): ApiError => (error instanceof ApiError ? error : unreachable());

const tokenKey = "hostproof.token";
export const signedOut = new EventTarget();

/** Kept for this tab alone, unless the user asks to stay signed in. */
export const token = {
  get: (): string | null => sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey),
  set: (value: string, keep = false): void => (keep ? localStorage : sessionStorage).setItem(tokenKey, value),
  drop(): void {
    sessionStorage.removeItem(tokenKey);
    localStorage.removeItem(tokenKey);
    signedOut.dispatchEvent(new Event("change"));
  },
};

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { Authorization: `Bearer ${token.get()}`, ...init.headers };
  const response = await fetch(`api/${path}`, { ...init, headers }).catch(() => undefined);
  if (!response) throw unreachable();
  if (response.ok) return response;
  const { problems } = await response.json().catch(() => ({}));
  if (response.status === 401) token.drop();
  throw Array.isArray(problems) ? new ApiError(response.status, problems) : unreachable(response.status);
}

/** Not `response.json()`, which would round the digits that a person approves. */
const read = async <T>(response: Response): Promise<T> => parseJson(await response.text()) as T;

export const get = async <T>(path: string, signal?: AbortSignal): Promise<T> =>
  read<T>(await request(path, { signal }));

/** Told after each POST, so that lists need not wait for their next poll. */
export const posted = new EventTarget();

export async function post<T>(path: string, body: object, headers: Record<string, string> = {}): Promise<T> {
  const init = {
    method: "POST",
    body: stringifyJson(body),
    headers: { "Content-Type": "application/json", ...headers },
  };
  const result = await read<T>(await request(path, init));
  posted.dispatchEvent(new Event("change"));
  return result;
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
