import { useCallback, useEffect, useRef, useState, useSyncExternalStore } from "react";
import { stringifyJson } from "../../src/common/json.ts";
import type { Run } from "../../src/journal/run.ts";
import { type ApiError, asApiError, get, post, posted, randomId } from "./api.ts";

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

const listenTo = (target: EventTarget, name: string) => (changed: () => void) => {
  target.addEventListener(name, changed);
  return () => target.removeEventListener(name, changed);
};

const onHash = listenTo(window, "hashchange");
const onVisibility = listenTo(document, "visibilitychange");

export const useHash = (): string => useSyncExternalStore(onHash, () => location.hash);
export const useVisible = (): boolean => useSyncExternalStore(onVisibility, () => !document.hidden);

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
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      current.abort();
      current = new AbortController();
      const { signal } = current;
      const result: Resource<T> = await get<T>(path, signal).then(
        (data) => ({ data }),
        (error) => ({ error: asApiError(error) }),
      );
      if (signal.aborted) return;
      setState((old) => ({ path, data: old.path === path ? old.data : undefined, ...result }));
      if (live || result.error?.status === 0) timer = window.setTimeout(load, everyMs ?? 2000);
    };
    void load();
    const stop = live ? listenTo(posted, "change")(load) : undefined;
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

/** Starts a run and opens it. Sent again after a lost reply, the same body has the same key, and runs once. */
export function useStart(): Action & { start(body: object | Promise<object>): void } {
  const action = useAction();
  const last = useRef({ body: "", key: "" });
  const start = (asked: object | Promise<object>): void =>
    action.perform(async () => {
      const body = await asked;
      if (last.current.body !== stringifyJson(body)) last.current = { body: stringifyJson(body), key: randomId() };
      const { run } = await post<Run>("runs", body, { "Idempotency-Key": last.current.key });
      last.current.body = "";
      location.hash = `#/runs/${run}`;
    });
  return { ...action, start };
}
