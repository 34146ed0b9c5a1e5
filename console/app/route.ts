// The address is the page's state, as in `#/inbox/RUN/WAIT?sort=amount`, so Back and a shared link both restore it.
import { useEffect } from "react";
import { Signal, useSignal } from "./signal.ts";

const hash = new Signal(location.hash);
window.addEventListener("hashchange", () => hash.set(location.hash));

export interface Route {
  parts: string[];
  query: URLSearchParams;
}

export function useRoute(): Route {
  const [path = "", query] = useSignal(hash).split("?");
  return { parts: path.split("/").slice(1), query: new URLSearchParams(query) };
}

/** The present address with some of its query changed. An empty value takes its name out. */
export function withQuery(changes: Record<string, string | undefined>, path = location.hash.split("?")[0]): string {
  const query = new URLSearchParams(location.hash.split("?")[1]);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `${path || "#/"}${query.size > 0 ? `?${query}` : ""}`;
}

/** Adds no entry to the history, so that Back leaves the page and does not undo a keystroke. */
export function setQuery(changes: Record<string, string | undefined>): void {
  history.replaceState(history.state, "", withQuery(changes));
  hash.set(location.hash);
}

history.scrollRestoration = "manual";
/** How far down each entry of the history was left. */
const scrolled = new Map<number, number>();
window.addEventListener("scroll", () => scrolled.set(history.state?.entry, window.scrollY));

/** A new page starts at its top, and one that is come back to where it was left, once it has loaded that far. */
export function useScrollOf(page: string): void {
  const address = useSignal(hash);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is for each change of page.
  useEffect(() => {
    const top = (history.state && scrolled.get(history.state.entry)) ?? 0;
    const growth = new ResizeObserver(() => {
      window.scrollTo(0, top);
      if (window.scrollY >= top - 1) growth.disconnect();
    });
    growth.observe(document.body);
    const timer = setTimeout(() => growth.disconnect(), 3000);
    return () => {
      clearTimeout(timer);
      growth.disconnect();
    };
  }, [page]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is for each new address.
  useEffect(() => {
    if (!history.state) history.replaceState({ entry: Math.random() }, "");
  }, [address]);
}
