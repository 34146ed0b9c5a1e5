// Filters that live in the address.
import { type ReactNode, useEffect, useState } from "react";
import { setQuery, useRoute } from "../route.ts";
import { visible } from "../text.ts";

/** A list that is filtered anew starts at its first page. */
const filter = (name: string, value: string): void => setQuery({ [name]: value, pages: undefined });

const typingMs = 200;

export function Search({ name, label }: { name: string; label: string }): ReactNode {
  const value = useRoute().query.get(name) ?? "";
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  useEffect(() => {
    const timer = text === value ? undefined : setTimeout(filter, typingMs, name, text);
    return () => clearTimeout(timer);
  }, [name, text, value]);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={text}
      onChange={({ target }) => setText(target.value)}
    />
  );
}

/** `options` are values with their words. That of "" is the one with no filter. */
export function Pick({
  name,
  label,
  options,
}: {
  name: string;
  label: string;
  options: [string, string][];
}): ReactNode {
  const value = useRoute().query.get(name) ?? "";
  const all = new Map(options);
  if (!all.has(value)) all.set(value, value);
  return (
    <select aria-label={label} value={value} onChange={({ target }) => filter(name, target.value)}>
      {[...all].map(([option, words]) => (
        <option key={option} value={option}>
          {visible(words)}
        </option>
      ))}
    </select>
  );
}

export const named = (names: readonly string[]): [string, string][] =>
  [...new Set(names)].sort().map((name) => [name, name]);

export function Since(): ReactNode {
  const value = useRoute().query.get("since") ?? "";
  return (
    <label className="since">
      <span className="muted">Since</span>
      <input type="date" value={value} onChange={({ target }) => filter("since", target.value)} />
    </label>
  );
}

/** The start of that day where the reader is, for the API. */
export function sinceOf(query: URLSearchParams): { since?: string } {
  const day = new Date(`${query.get("since")}T00:00`);
  return Number.isNaN(day.getTime()) ? {} : { since: day.toISOString() };
}

/** The address holds the cursor of every page before this one, so that Newer can go back. */
export const pagesOf = (query: URLSearchParams): string[] => query.get("pages")?.split(",") ?? [];

export function beforeOf(query: URLSearchParams): { before?: string } {
  const before = pagesOf(query).at(-1);
  return before ? { before } : {};
}

export function Pager({ next }: { next: string | undefined }): ReactNode {
  const pages = pagesOf(useRoute().query);
  const go = (to: string[]): void => {
    setQuery({ pages: to.join(",") });
    window.scrollTo(0, 0);
  };
  if (!next && pages.length === 0) return null;
  return (
    <div className="actions spread">
      <button type="button" className="button" disabled={pages.length === 0} onClick={() => go(pages.slice(0, -1))}>
        Newer
      </button>
      <span className="muted">Page {pages.length + 1}</span>
      <button type="button" className="button" disabled={!next} onClick={() => next && go([...pages, next])}>
        Older
      </button>
    </div>
  );
}
