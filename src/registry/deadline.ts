/** Resolves with the work's result, or with nothing once a signal aborts, whether or not the work heeds it. */
export function unlessAborted<T>(work: Promise<T>, signals: readonly AbortSignal[]): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const release = (): void => {
      for (const signal of signals) signal.removeEventListener("abort", stop);
    };
    const stop = (): void => {
      release();
      resolve(undefined);
    };
    for (const signal of signals) signal.addEventListener("abort", stop);
    if (signals.some((signal) => signal.aborted)) stop();
    work.finally(release).then(resolve, reject);
  });
}

/** Gives up, and tells the work so, after `timeoutMs` or when `closed` aborts. */
export async function within<T>(
  timeoutMs: number,
  closed: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  if (closed.aborted) return undefined;
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  // A longer delay overflows and fires at once.
  const timer = setTimeout(abort, Math.min(timeoutMs, 2 ** 31 - 1));
  closed.addEventListener("abort", abort);
  try {
    return await unlessAborted(work(controller.signal), [controller.signal]);
  } finally {
    clearTimeout(timer);
    closed.removeEventListener("abort", abort);
  }
}
