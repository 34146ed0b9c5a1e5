import type { Entry } from "../../journal/entry.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { digestOf, origin, type Position, type Reply } from "./protocol.ts";

/** A run's events as its workflow is told them. The facts, which hold every payload, stay out. */
export class Transcript {
  readonly #lines: string[] = [];
  /** After each number of events. */
  readonly #digests = [origin.digest];

  get length(): number {
    return this.#lines.length;
  }

  add({ event, moves }: Entry): void {
    this.#digests.push(digestOf(this.#digests[this.length] as number, event, moves));
    this.#lines.push(`${JSON.stringify(event)}\n`);
  }

  passes({ seq, digest }: Position): boolean {
    return this.#digests[seq] === digest;
  }

  /** What follows `offset` characters of event `seq`, as far as fits in one turn. */
  page(seq: number, offset: number): Reply {
    let lines = "";
    let end = seq;
    for (; end < this.length; end++) {
      const line = (this.#lines[end] as string).slice(end === seq ? offset : 0);
      const room = clusterLimits.pageChars - lines.length;
      lines += line.slice(0, room);
      if (line.length > room) break;
    }
    return { type: "events", lines, digest: this.#digests[end] as number };
  }
}
