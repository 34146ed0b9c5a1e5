// Values from tools and people. All are shown as text, whatever they hold.
import { type ReactNode, useState } from "react";
import { isContainer, isObject, type Json, type JsonObject, stringifyJson, textOf } from "../../../src/common/json.ts";
import { describeOrigins, isMark } from "../../../src/plan/origins.ts";
import { Signal, useSignal } from "../signal.ts";
import { counted, exactTime, relative, visible } from "../text.ts";

const shownChars = 20_000;
/** A longer argument stands under its name, and not beside it. */
const lineChars = 40;

export function Value({ value }: { value: unknown }): ReactNode {
  const [limit, setLimit] = useState(shownChars);
  const text = typeof value === "string" ? value : stringifyJson(value, 2);
  return (
    <>
      <pre className="value">{visible(text.slice(0, limit)) || '""'}</pre>
      {text.length > limit && (
        <button type="button" className="link" onClick={() => setLimit(limit * 10)}>
          Show more ({counted(text.length - limit, "character")} left)
        </button>
      )}
    </>
  );
}

const isLong = (value: Json): boolean => isContainer(value) || textOf(value).length > lineChars;

/** A list of records gets a line for each. Text keeps its quotes there, so that it cannot pass for another field. */
function compact(value: Json): string {
  if (!Array.isArray(value) || value.length === 0 || !value.every(isObject)) return textOf(value);
  const field = ([name, part]: [string, Json]): string =>
    `${/^\w+$/.test(name) ? name : stringifyJson(name)}: ${stringifyJson(part)}`;
  return value.map((item) => `- ${Object.entries(item).map(field).join(", ")}`).join("\n");
}

/** A mapping within the arguments gets a row for each of its keys, which is easier to check than JSON. */
function Argument({ value }: { value: Json }): ReactNode {
  const entries = isObject(value) ? Object.entries(value) : [];
  if (entries.length === 0 || entries.length > 30) return <Value value={value} />;
  return (
    <dl className="fields">
      {entries.map(([name, part]) => (
        <div key={name} className={isLong(part) ? "long" : undefined}>
          <dt>{visible(name)}</dt>
          <dd>
            <Value value={compact(part)} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface ArgumentsProps {
  args: JsonObject;
  origins?: Record<string, string[]>;
  /** Who started the run, if that is not the reader. */
  requester?: string;
}

export function Arguments({ args, origins = {}, requester }: ArgumentsProps): ReactNode {
  if (Object.keys(args).length === 0) return <p className="muted">No arguments.</p>;
  const theirs = new Map(
    requester
      ? [
          ["user", requester],
          ["request", `${requester}'s request`],
        ]
      : [],
  );
  return (
    <dl className="arguments">
      {Object.entries(args).map(([name, value]) => {
        const from = Object.hasOwn(origins, name) ? (origins[name] ?? []) : [];
        const tone = from.some(isMark) ? "bad" : from.includes("model") ? "wait" : "idle";
        return (
          <div key={name} className={isLong(value) ? "long" : undefined}>
            <dt>{visible(name)}</dt>
            <dd>
              <Argument value={value} />
              {from.length > 0 && (
                <span className={`tag tone-${tone}`}>
                  from {visible(describeOrigins(from.map((origin) => theirs.get(origin) ?? origin)))}
                </span>
              )}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

const now = new Signal(Date.now());
setInterval(() => now.set(Date.now()), 30_000);

export function Time({ iso, exact }: { iso: string; exact?: boolean }): ReactNode {
  useSignal(now);
  return (
    <time dateTime={iso} title={exactTime(iso)}>
      {exact ? exactTime(iso) : relative(iso)}
    </time>
  );
}

/** The first `step` of a long list, and a button for more. */
export function useSome<T>(items: T[], step: number): [T[], ReactNode] {
  const [limit, setLimit] = useState(step);
  const more = items.length > limit && (
    <button type="button" className="link more" onClick={() => setLimit(limit + step)}>
      Show more ({(items.length - limit).toLocaleString("en")} left)
    </button>
  );
  return [items.slice(0, limit), more];
}
