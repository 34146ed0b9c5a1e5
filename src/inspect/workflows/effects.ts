import { matchesPattern } from "../../common/capability.ts";
import { ProblemError } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { workflowLimits } from "../../limits/workflows.ts";
import type { Declared, Fault } from "./types.ts";

export interface Effect {
  /** `local` touches nothing outside the run. */
  kind: "local" | "read" | "idempotent" | "write" | "unknown";
  /** Only a name or an HTTP method says so. */
  guessed?: boolean;
  /** It brings in text that strangers can write: the web, mail, chat, shared files. */
  outside?: boolean;
}

const words = (list: string): Set<string> => new Set(list.split(" "));

const verbs = {
  read: words("get list search find read fetch query lookup select download history retrieve load browse count info"),
  idempotent: words("update upsert delete remove set clear archive rename move"),
  write: words(
    "create add append insert send post reply push publish upload invite share copy write save submit pay charge " +
      "refund transfer book buy purchase notify deploy",
  ),
};

const outsideWords = words(
  "web url page http browse scrape crawl mail email emails inbox gmail rss feed tavily serpapi wikipedia brave " +
    "duckduckgo exa firecrawl ticket tickets issue issues comments",
);

/** By the first verb of a name such as `sendEmail`, `slack_post` or `get order`. */
export function effectOfName(name: string): Effect {
  const parts = name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z]+/);
  const kinds = Object.keys(verbs) as (keyof typeof verbs)[];
  const kind = parts.map((part) => kinds.find((one) => verbs[one].has(part))).find(Boolean);
  const outside = parts.some((part) => outsideWords.has(part)) || parts.join("") === "search";
  if (kind === "read" || (!kind && /scrape|crawl|tavily|serpapi|wikipedia/.test(parts.join()))) {
    return { kind: "read", guessed: true, outside };
  }
  return kind ? { kind, guessed: true } : { kind: "unknown" };
}

export function declaredEffect(name: string, { reads = [], writes = [] }: Declared): Effect | undefined {
  const covers = (pattern: string): boolean => matchesPattern(pattern, name);
  const outside = reads.some(covers);
  if (writes.some(covers)) return { kind: "write", outside };
  return outside ? { kind: "read", outside } : undefined;
}

/** A misspelled name would silently declare nothing. */
export function requireDeclaredExist({ reads = [], writes = [] }: Declared, names: readonly string[]): void {
  const unknown = [...reads, ...writes].filter((pattern) => !names.some((name) => matchesPattern(pattern, name)));
  if (unknown.length > 0) throw new ProblemError(unknown.map((pattern) => unknownNode(pattern, names)));
}

export function unknownNode(
  pattern: string,
  names: readonly string[],
): { code: string; cause: string; remedy: string } {
  const some = `${names.slice(0, 20).join(", ")}${names.length > 20 ? ", …" : ""}`;
  const remedy = didYouMean(pattern, names).trim() || `Those that do are ${some}.`;
  return { code: "UNKNOWN_NODE", cause: `No node that runs is named "${pattern}".`, remedy };
}

export const mayChange = ({ kind }: Effect): boolean => kind !== "local" && kind !== "read";

/** The fault of sending a call again after a failure, unless that is safe. */
export function resendFault(node: string, { kind, guessed }: Effect, how: string, remedy: string): Fault[] {
  const risk = "A time-out can hide a success, and then it takes effect twice.";
  const declare = `Say what it does with --reads or --writes.`;
  if (kind === "unknown") {
    const explanation = `"${node}" ${how}, and the file does not show whether it writes.`;
    return [{ property: "X1", node, explanation, remedy: declare, atMost: "unobservable" }];
  }
  if (kind !== "write") return [];
  if (!guessed) return [{ property: "X1", node, explanation: `"${node}" writes, and ${how}. ${risk}`, remedy }];
  const explanation = `"${node}" seems to write, and ${how}. ${risk}`;
  return [
    { property: "X1", node, explanation, remedy: `${remedy} If it only reads, use --reads.`, atMost: "possible" },
  ];
}

/** Whether code or an expression compares something with a bound. `length > 0` only tests for emptiness. */
export const seemsToCount = (source: string): boolean =>
  /(?<![=<>-])[<>]=?(?![=>]|\s*0\b)\s*[\w$(]|\$runIndex/.test(source.slice(0, workflowLimits.scannedChars));
