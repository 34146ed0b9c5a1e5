// Keeps a run and its journal up to date from the event stream, and reads it as it stood earlier.
import { useEffect, useRef, useState } from "react";
import type { Run } from "../../../src/journal/run.ts";
import type { RunEvent } from "../../../src/server/api-types.ts";
import { type ApiError, asApiError, get, posted, readEvents, request } from "../api.ts";
import { pause, useVisible } from "../hooks.ts";

export interface Progress {
  step: string;
  message?: string;
  fraction?: number;
}

export interface Followed {
  run?: Run;
  events: RunEvent[];
  progress: Map<string, Progress>;
  error?: ApiError;
}

const retryMs = 1000;

const isPassing = ({ status }: ApiError): boolean => status === 0 || status === 429 || status > 500;

/** Runs `work` once more after each call, never twice at a time, and rests between so that a large run costs little. */
function coalesced(work: () => Promise<void>, signal: AbortSignal): () => void {
  let state: "idle" | "busy" | "again" = "idle";
  const loop = async (): Promise<void> => {
    do {
      state = "busy";
      const startedMs = performance.now();
      await work();
      await pause(Math.min(1000, 40 + performance.now() - startedMs));
    } while ((state as string) === "again" && !signal.aborted);
    state = "idle";
  };
  return () => {
    if (state === "idle") void loop();
    else state = "again";
  };
}

export function useFollowed(id: string): Followed {
  const [followed, setFollowed] = useState<Followed>({ events: [], progress: new Map() });
  const heard = useRef({ events: [] as RunEvent[], progress: new Map<string, Progress>() });
  // A browser holds six connections to a server, so tabs out of view give theirs back.
  const visible = useVisible();
  useEffect(() => {
    const over = new AbortController();
    const { signal } = over;
    const { events, progress } = heard.current;
    const refresh = coalesced(async () => {
      const known = [...events];
      try {
        const run = await get<Run>(`runs/${id}`, signal);
        if (!signal.aborted) setFollowed({ run, events: known, progress: new Map(progress) });
      } catch (thrown) {
        if (signal.aborted) return;
        const error = asApiError(thrown);
        setFollowed((old) => ({ ...old, error }));
        if (isPassing(error)) setTimeout(refresh, retryMs);
      }
    }, signal);

    async function listen(): Promise<void> {
      while (!signal.aborted && !events.at(-1)?.status) {
        try {
          const headers = { "Last-Event-ID": String(events.at(-1)?.seq ?? "") };
          for await (const chunk of readEvents(await request(`runs/${id}/events`, { headers, signal }))) {
            if (signal.aborted) return;
            for (const { name, data } of chunk) {
              if (name === undefined) events.push(data as RunEvent);
              else if (name === "progress") progress.set((data as Progress).step, data as Progress);
            }
            if (chunk.some(({ name }) => name === undefined)) refresh();
            else if (chunk.length > 0) setFollowed((old) => ({ ...old, progress: new Map(progress) }));
          }
        } catch (error) {
          if (!isPassing(asApiError(error))) return;
        }
        await pause(retryMs);
      }
    }

    refresh();
    if (visible) void listen();
    // What this user does, such as a retry, can change a run whose stream has ended.
    const stop = posted.listen(refresh);
    return () => {
      over.abort();
      stop();
    };
  }, [id, visible]);
  return followed;
}

/** The run just after event `at`. While that is on its way, the last one that came. */
export function usePast(id: string, at: number | undefined): Run | undefined {
  const [past, setPast] = useState<Run>();
  const wanted = useRef(at);
  const load = useRef(() => {});
  useEffect(() => {
    const over = new AbortController();
    load.current = coalesced(async () => {
      if (wanted.current === undefined) return;
      const run = await get<Run>(`runs/${id}?at=${wanted.current}`, over.signal).catch(() => undefined);
      if (!run && !over.signal.aborted) setTimeout(load.current, retryMs);
      if (run && wanted.current !== undefined) setPast(run);
    }, over.signal);
    return () => over.abort();
  }, [id]);
  useEffect(() => {
    wanted.current = at;
    if (at === undefined) setPast(undefined);
    else load.current();
  }, [at]);
  return at === undefined ? undefined : past;
}
