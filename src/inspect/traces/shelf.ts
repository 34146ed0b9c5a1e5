// A trace's spans may lie anywhere in a file, so none can be judged before the end. They wait here, off the heap.
import { traceLimits } from "../../limits/traces.ts";
import type { Meaning } from "./conventions.ts";
import type { Mark, Own } from "./own.ts";
import type { Side } from "./span.ts";

/** A span that means something, less all that no verdict needs. */
export interface Node {
  trace: string;
  id: string;
  line: number;
  name: string;
  side: Side;
  service: string | undefined;
  start: bigint | undefined;
  end: bigint | undefined;
  error: string | undefined;
  meaning: Meaning;
  /** What hostproof's own spans add. */
  own: Own | undefined;
  /** The nearest such span that it is nested in. */
  above: Node | undefined;
}

export interface Trace {
  id: string;
  nodes: Map<string, Node>;
  /** Of every span, whether or not it means anything. */
  parents: Map<string, string | undefined>;
}

type Varying = Pick<Meaning, "callId" | "task" | "session" | "print" | "keylessPrint" | "args">;

/** What many spans have in common. */
type Kind = Pick<Node, "name" | "side" | "service" | "error"> & { meaning: Omit<Meaning, keyof Varying> };

type Row = [
  id: string,
  parent: string | null,
  kind?: number | Kind,
  line?: number,
  start?: string | null,
  end?: string | null,
  varying?: Varying,
  own?: Own,
];

const headerBytes = 10;

const withTimes = (own: Own, change: (time: Mark["time"]) => unknown): Own =>
  "marks" in own ? ({ ...own, marks: own.marks.map(({ name, time }) => ({ name, time: change(time) })) } as Own) : own;

export class Shelf {
  readonly #slabs: Buffer[] = [];
  #used = 0;
  /** For each trace, where its latest row is. Each row starts with the place of the one before, and its own length. */
  readonly #latest = new Map<string, number>();
  readonly #kinds: Kind[] = [];
  readonly #kindNumbers = new Map<string, number>();

  get traces(): number {
    return this.#latest.size;
  }

  put(trace: string, id: string, parent: string | undefined, node?: Omit<Node, "trace" | "id" | "above">): void {
    const row: Row = [id, parent ?? null];
    if (node) {
      const { name, side, service, error, line, start, end, own } = node;
      const { callId, task, session, print, keylessPrint, args, ...meaning } = node.meaning;
      const kind = this.#shared({ name, side, service, error, meaning });
      row.push(kind, line, start?.toString(), end?.toString(), { callId, task, session, print, keylessPrint, args });
      if (own) row.push(withTimes(own, String));
    }
    const text = JSON.stringify(row);
    const bytes = headerBytes + Buffer.byteLength(text);
    let slab = this.#slabs.at(-1);
    if (!slab || this.#used + bytes > slab.length) {
      slab = Buffer.allocUnsafeSlow(Math.max(bytes, traceLimits.slabBytes));
      this.#slabs.push(slab);
      this.#used = 0;
    }
    slab.writeIntLE(this.#latest.get(trace) ?? -1, this.#used, 6);
    slab.writeUInt32LE(bytes, this.#used + 6);
    slab.write(text, this.#used + headerBytes);
    this.#latest.set(trace, (this.#slabs.length - 1) * traceLimits.slabBytes + this.#used);
    this.#used += bytes;
  }

  #shared(kind: Kind): Kind | number {
    const key = JSON.stringify(kind);
    if (!this.#kindNumbers.has(key) && this.#kinds.length < traceLimits.spanKinds)
      this.#kindNumbers.set(key, this.#kinds.push(JSON.parse(key) as Kind) - 1);
    return this.#kindNumbers.get(key) ?? kind;
  }

  *#rowsFrom(latest: number): Generator<Row> {
    const locate = (place: number): [Buffer, number] => [
      this.#slabs[Math.floor(place / traceLimits.slabBytes)] as Buffer,
      place % traceLimits.slabBytes,
    ];
    const places: number[] = [];
    for (let place = latest; place >= 0; ) {
      places.push(place);
      const [slab, at] = locate(place);
      place = slab.readIntLE(at, 6);
    }
    for (const place of places.reverse()) {
      const [slab, at] = locate(place);
      yield JSON.parse(slab.toString("utf8", at + headerBytes, at + slab.readUInt32LE(at + 6))) as Row;
    }
  }

  /** Gives each trace once, in the order of their first spans. */
  *take(): Generator<Trace> {
    for (const [trace, latest] of this.#latest) {
      const { nodes, parents }: Omit<Trace, "id"> = { nodes: new Map(), parents: new Map() };
      for (const [id, parent, kind, line = 0, start, end, varying, own] of this.#rowsFrom(latest)) {
        // An exporter may send a span twice, or once as it starts and again as it ends.
        if (parents.has(id) && (!end || nodes.get(id)?.end !== undefined)) continue;
        parents.set(id, parent ?? undefined);
        if (kind === undefined) continue;
        const { name, side, service, error, meaning } = typeof kind === "number" ? (this.#kinds[kind] as Kind) : kind;
        nodes.set(id, {
          trace,
          id,
          line,
          name,
          side,
          service,
          error,
          start: start ? BigInt(start) : undefined,
          end: end ? BigInt(end) : undefined,
          meaning: Object.assign({}, meaning, varying),
          own: own && withTimes(own, BigInt),
          above: undefined,
        });
      }
      if (this.#latest.delete(trace) && this.#latest.size === 0) this.#slabs.length = 0;
      yield { id: trace, nodes, parents };
    }
  }
}
