import type { Chain } from "../../journal/chain.ts";
import type { RunRecord } from "../../journal/record.ts";
import type { Journals } from "../../store/store.ts";

/** The earlier runs of one run's dialogue, fetched ahead, since an expression cannot wait for a database. */
export class Recall {
  readonly #journals: Journals;
  readonly #chains = new Map<string, Chain>();
  #runs: string[] = [];

  constructor(journals: Journals) {
    this.#journals = journals;
  }

  async fetch({ start, plans, proposal }: RunRecord): Promise<void> {
    if (start.session === undefined) return;
    const written = JSON.stringify([proposal?.plan, ...plans.map((plan) => plan.proposal.plan)]);
    if (!written.includes("earlier")) return;
    this.#runs = await this.#journals.dialogue(start.user, start.session);
    // A plan's check refuses a name that is not written out, and fetching one too many does no harm.
    for (const [, number] of written.matchAll(/r(\d+)/g)) {
      const run = this.#runs[Number(number) - 1];
      if (run !== undefined && !this.#chains.has(run)) this.#chains.set(run, await this.#journals.chain(run));
    }
  }

  readonly dialogue = (): string[] => this.#runs;
  readonly chain = (run: string): Chain => this.#chains.get(run) as Chain;
}
