import type { Random } from "./random.ts";
import type { FaultName, Script } from "./script.ts";
import type { Time } from "./time.ts";

/** Counts by name, over any number of seeds: proof that each fault and each way out of it was exercised. */
export type Tally = Record<string, number>;

export function count(tally: Tally, name: string, times = 1): void {
  tally[name] = (tally[name] ?? 0) + times;
}

/** Decides, at each point where a fault could strike, whether it does. */
export class Fate {
  readonly random: Random;
  readonly time: Time;
  readonly tally: Tally;
  readonly log: ((line: string) => void) | undefined;
  readonly #rates: Script["rates"];
  readonly #calmAt: number;

  constructor(random: Random, time: Time, script: Script, tally: Tally, log?: (line: string) => void) {
    const startedAt = time.now;
    this.random = random;
    this.time = time;
    this.tally = tally;
    this.log = log && ((line) => log(`${String(time.now - startedAt).padStart(6)} ms  ${line}`));
    this.#rates = script.rates;
    this.#calmAt = startedAt + script.calmAtMs;
  }

  strikes(fault: FaultName, weight = 1): boolean {
    const rate = this.#rates[fault];
    if (rate === 0 || this.time.now >= this.#calmAt || !this.random.chance(rate * weight)) return false;
    count(this.tally, `fault ${fault}`);
    this.log?.(`fault: ${fault}`);
    return true;
  }

  /** A late one straddles the time-outs. */
  delayMs(): number {
    return this.strikes("late", 0.5) ? this.random.between(100, 1200) : this.random.between(0, 12);
  }
}
