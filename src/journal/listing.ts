// What lists and searches know of a run without reading its journal.

import { isContainer, type Json } from "../common/json.ts";
import { historyLimits } from "../limits/history.ts";
import type { Entry } from "./entry.ts";
import { needsPerson } from "./questions.ts";
import type { RunRecord } from "./record.ts";

export interface Listing {
  /** The request, or the name of the playbook or plan. */
  title: string;
  playbook?: string;
  dryRun: boolean;
  /** An effect of it is unknown. */
  unknown: boolean;
  /** It waits, but only for timers and events. */
  asleep: boolean;
  /** Its request, names, inputs and arguments as `searchable` gives them, one a line. */
  words: string;
}

export const erasedTitle = "An erased run";

/** The form in which text is stored for a search, and searched for. Neither store's text can hold a NUL. */
export const searchable = (text: string): string =>
  text
    .normalize("NFC")
    .toLowerCase()
    .replace(/[\s\0]+/g, " ")
    .trim();

/** A proposal names its playbook only in its credit, which journals of every version have. */
const playbookIn = (credit = ""): string | undefined =>
  /^playbook (.*?)(?:, by its phrase "|, chosen by |$)/s.exec(credit)?.[1];

/** Gathers a run's listing. Give it the entries as they are stored, in which secrets are hidden. */
export class Lister {
  readonly #words = new Set<string>();
  #chars = 0;
  #title = "Unreadable run";
  #playbook: string | undefined;

  add({ facts }: Entry): void {
    if (!facts) return;
    if (facts.start) {
      const { request, playbook, plan, inputs, erased } = facts.start.asked;
      this.#title = erased ? erasedTitle : (request ?? playbook ?? plan?.name ?? plan?.description ?? "A written plan");
      this.#playbook = playbook;
      for (const text of [request, playbook, plan?.name, plan?.description]) this.#addText(text ?? "");
      this.#addValue(inputs);
    }
    if (facts.proposal) {
      this.#playbook ??= playbookIn(facts.proposal.credit);
      this.#addText(this.#playbook ?? "");
      for (const { value } of Object.values(facts.proposal.inputs)) this.#addValue(value);
    }
    this.#addValue(facts.gate?.args);
  }

  #addValue(value: Json | undefined): void {
    if (value === undefined || value === null || this.#chars >= historyLimits.searchedChars) return;
    if (isContainer(value)) for (const item of Object.values(value)) this.#addValue(item as Json);
    else if (typeof value !== "boolean") this.#addText(String(value).slice(0, historyLimits.searchedValueChars));
  }

  #addText(text: string): void {
    const line = searchable(text);
    if (line === "" || this.#words.has(line)) return;
    this.#words.add(line);
    this.#chars += line.length + 1;
  }

  listing(record?: RunRecord): Listing {
    return {
      title: this.#title.slice(0, historyLimits.titleChars),
      playbook: this.#playbook,
      dryRun: record?.start.settings.dryRun ?? false,
      unknown: record?.tasks.some(({ effect }) => effect === "unknown") ?? false,
      asleep: record !== undefined && record.waits.size > 0 && ![...record.waits.values()].some(needsPerson),
      words: [...this.#words].join("\n"),
    };
  }
}
