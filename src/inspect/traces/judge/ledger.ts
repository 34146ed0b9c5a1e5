import { traceLimits } from "../../../limits/traces.ts";
import type { Verdict } from "../../../logic/report.ts";
import type { Finding } from "../../report/types.ts";
import { counted, type SpanEvent } from "../telling.ts";

/** From the weakest. A property gets the strongest verdict that any part of the file gives it. */
const ranks = ["not-exercised", "holds", "unobservable", "possible", "violated"] as const satisfies Verdict[];

export type TraceVerdict = (typeof ranks)[number];

export const strongest = (verdicts: readonly TraceVerdict[]): TraceVerdict | undefined =>
  ranks.findLast((verdict) => verdicts.includes(verdict));

export interface Fault {
  /** The tool, agent or task that it is about. */
  subject: string;
  explanation: string;
  remedy: string;
  /** The last is where it goes wrong. */
  events: SpanEvent[];
}

interface Account {
  verdict: TraceVerdict;
  /** Why the file does not show it, where a change to the trace or the config would help. */
  why?: string;
  faults: Record<"violated" | "possible", Fault[]>;
  count: number;
}

/** Gathers verdicts and findings over all the requests of a file. */
export class Ledger {
  readonly #accounts = new Map<string, Account>();
  #isPartial = false;

  #account(id: string, verdict: TraceVerdict): Account {
    let account = this.#accounts.get(id);
    if (!account) {
      account = { verdict, faults: { violated: [], possible: [] }, count: 0 };
      this.#accounts.set(id, account);
    }
    if (ranks.indexOf(verdict) > ranks.indexOf(account.verdict)) account.verdict = verdict;
    return account;
  }

  note(id: string, verdict: "holds" | "not-exercised"): void {
    this.#account(id, verdict);
  }

  hidden(id: string, why?: string): void {
    this.#account(id, "unobservable").why ??= why;
  }

  /** `describe` is called only for the findings that will be listed. */
  fault(id: string, isCertain: boolean, describe: () => Fault): void {
    const verdict = isCertain ? "violated" : "possible";
    const account = this.#account(id, verdict);
    account.count++;
    if (account.faults[verdict].length < traceLimits.findings) account.faults[verdict].push(describe());
  }

  /** Part of the file was unreadable, and it could break any property. */
  doubtAll(): void {
    this.#isPartial = true;
  }

  verdictOf(id: string): TraceVerdict {
    const verdict = this.#accounts.get(id)?.verdict ?? "unobservable";
    return this.#isPartial && (verdict === "holds" || verdict === "not-exercised") ? "unobservable" : verdict;
  }

  /** One entry for a property with no fault, else one for each fault, the certain ones first. */
  findingsOf(property: Pick<Finding, "id" | "formula" | "title" | "amended">, file: string): Finding[] {
    const account = this.#accounts.get(property.id);
    if (!account?.count) {
      const explanation = account?.verdict === "unobservable" ? account.why : undefined;
      return [{ ...property, verdict: this.verdictOf(property.id), ...(explanation && { explanation }) }];
    }
    const listed = (["violated", "possible"] as const)
      .flatMap((verdict) => account.faults[verdict].map((fault) => ({ verdict, ...fault })))
      .slice(0, traceLimits.findings);
    const rest = account.count - listed.length;
    return listed.map(({ verdict, subject, explanation, remedy, events }, index) => ({
      ...property,
      verdict,
      step: subject,
      explanation:
        index === 0 && rest > 0 ? `${explanation} Not listed: ${counted(rest, "more finding")}.` : explanation,
      remedy,
      place: { file, ...events.at(-1)?.place },
      counterexample: {
        events: events.slice(-traceLimits.findingSpans).map((event) => ({ ...event, place: { file, ...event.place } })),
      },
    }));
  }
}
