/** Calls `listener` when the signal aborts, or now if it has. Returns the way to stop listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** The work's result, or `undefined` once the time is up or a signal aborts. Leaves no timer or listener behind. */
export async function within<T>(
  work: Promise<T> | undefined,
  ...bounds: (number | AbortSignal)[]
): Promise<T | undefined> {
  const undo: (() => void)[] = [];
  try {
    return await new Promise<T | undefined>((resolve, reject) => {
      const end = (): void => resolve(undefined);
      work?.then(resolve, reject);
      for (const bound of bounds) {
        if (typeof bound === "number") {
          const timer = setTimeout(end, bound);
          undo.push(() => clearTimeout(timer));
        } else undo.push(onAbort(bound, end));
      }
    });
  } finally {
    for (const step of undo) step();
  }
}

export const pause = (ms: number, ...signals: AbortSignal[]): Promise<undefined> => within(undefined, ms, ...signals);
