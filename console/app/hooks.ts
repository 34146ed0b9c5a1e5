import { useCallback, useEffect, useRef, useState } from "react";
import { parseJson, stringifyJson } from "../../src/common/json.ts";
import type { Run } from "../../src/journal/run.ts";
import { type ApiError, asApiError, post, posted, randomId, request } from "./api.ts";
import { Signal, useSignal } from "./signal.ts";

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

const visibility = new Signal(!document.hidden);
document.addEventListener("visibilitychange", () => visibility.set(!document.hidden));

export const useVisible = (): boolean => useSignal(visibility);

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · hostproof`;
  }, [title]);
}

export interface Resource<T> {
  data?: T;
  error?: ApiError;
}

/** With `everyMs`, it is read again that often while the tab is in view, and after each POST. */
export function useResource<T>(path: string | undefined, everyMs?: number): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path?: string }>({});
  const live = useVisible() && everyMs !== undefined;
  useEffect(() => {
    if (path === undefined) return;
    let timer: number | undefined;
    let current = new AbortController();
    let lastText: string | undefined;
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      current.abort();
      current = new AbortController();
      const { signal } = current;
      const reply = await request(path, { signal })
        .then((response) =>
          response.headers.get("Content-Type")?.includes("json") ? response.text() : Promise.reject(),
        )
        .catch(asApiError);
      if (signal.aborted) return;
      const isText = typeof reply === "string";
      // A reply that is the same as the last draws nothing again.
      if (reply !== lastText) {
        const result = isText ? { data: parseJson(reply) as T } : { error: reply };
        setState((old) => ({ path, data: old.path === path ? old.data : undefined, ...result }));
      }
      lastText = isText ? reply : undefined;
      if (live || (!isText && reply.status === 0)) timer = window.setTimeout(load, everyMs ?? 2000);
    };
    void load();
    const stop = live ? posted.listen(load) : undefined;
    return () => {
      clearTimeout(timer);
      current.abort();
      stop?.();
    };
  }, [path, everyMs, live]);
  return state.path === path ? state : {};
}

export interface Action {
  busy: boolean;
  error?: ApiError;
  /** Ignored while an earlier one is under way, so that a double click does it once. */
  perform(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "perform">>({ busy: false });
  const busy = useRef(false);
  const perform = useCallback((work: () => Promise<unknown>) => {
    if (busy.current) return;
    busy.current = true;
    setState({ busy: true });
    const end = (error?: ApiError): void => {
      busy.current = false;
      setState({ busy: false, error });
    };
    work().then(
      () => end(),
      (error) => end(asApiError(error)),
    );
  }, []);
  return { ...state, perform };
}

export const openRun = ({ run }: Pick<Run, "run">): void => location.assign(`#/runs/${run}`);

/** Sent again after a lost reply, the same body has the same key, and runs once. */
export function useStart(onStarted: (run: Run) => void): Action & { start(body: object | Promise<object>): void } {
  const action = useAction();
  const last = useRef({ body: "", key: "" });
  const start = (asked: object | Promise<object>): void =>
    action.perform(async () => {
      const body = await asked;
      if (last.current.body !== stringifyJson(body)) last.current = { body: stringifyJson(body), key: randomId() };
      const run = await post<Run>("runs", body, { "Idempotency-Key": last.current.key });
      last.current.body = "";
      onStarted(run);
    });
  return { ...action, start };
}
