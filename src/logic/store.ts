import { logicLimits } from "../limits/logic.ts";
import { grown } from "./bits.ts";
import { Codec } from "./codec.ts";

/** Numbers JSON values from zero, and keeps them as bytes outside the JavaScript heap. Hashes only find candidates. */
export class ValueStore {
  size = 0;
  private readonly codec = new Codec();
  /** Each value is its number and then its words. Offset zero is unused, so that zero marks a free slot. */
  private arena: Int32Array = new Int32Array(1024);
  private arenaBytes: Uint8Array = new Uint8Array(this.arena.buffer);
  private used = 1;
  private offsets: Int32Array = new Int32Array(256);
  /** Open addressing, with two numbers a slot: the hash, and the offset in the arena. */
  private table = new Int32Array(1024);
  /** The staged values, from `head` up to `tail`. Each is its hash, its length and its words. */
  private staged: Int32Array = new Int32Array(1024);
  private head = 0;
  private tail = 0;
  /** Takes what `prefetch` reads, or the compiler would drop those reads. */
  prefetched = 0;

  get bytes(): number {
    return (this.used + this.size + this.table.length) * 4;
  }

  get stagedBytes(): number {
    return (this.tail - this.head) * 4;
  }

  /** Queues a value for `take`. */
  stage(value: unknown): void {
    const length = this.codec.encode(value);
    const { words } = this.codec;
    const start = this.tail + 2;
    if (start + length > this.staged.length) this.staged = grown(this.staged, start + length);
    const { staged } = this;
    let hash = length;
    for (let index = 0; index < length; index++) {
      const word = words[index] as number;
      staged[start + index] = word;
      hash = Math.imul(hash ^ word, 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    hash = Math.imul(hash, 0x85ebca6b);
    staged[start - 2] = hash ^ (hash >>> 16);
    staged[start - 1] = length;
    this.tail = start + length;
  }

  /** A large table misses the cache at each look-up. Read in a tight loop, those misses overlap. */
  prefetch(): void {
    const { staged, table, arena, tail } = this;
    const mask = table.length - 2;
    let sink = 0;
    for (let at = this.head; at < tail; at += (staged[at + 1] as number) + 2) {
      sink ^= table[((staged[at] as number) << 1) & mask] as number;
    }
    for (let at = this.head; at < tail; at += (staged[at + 1] as number) + 2) {
      const slot = ((staged[at] as number) << 1) & mask;
      if (table[slot] === staged[at]) sink ^= arena[table[slot + 1] as number] as number;
    }
    this.prefetched = sink & 1;
  }

  /** The number of the first value staged, which is the old `size` if it is new. With no `room`, a new one gives -1. */
  take(room: boolean): number {
    const { staged } = this;
    const start = this.head + 2;
    const hash = staged[start - 2] as number;
    const length = staged[start - 1] as number;
    this.head = start + length;
    if (this.head === this.tail) this.head = this.tail = 0;
    const { table } = this;
    const mask = table.length - 2;
    let slot = (hash << 1) & mask;
    for (; table[slot + 1] !== 0; slot = (slot + 2) & mask) {
      const offset = table[slot + 1] as number;
      if (table[slot] === hash && this.matches(offset, staged, start, length)) return this.arena[offset] as number;
    }
    if (!room) return -1;
    table[slot] = hash;
    table[slot + 1] = this.used;
    this.keep(staged, start, length);
    if (this.size * 3 > table.length) this.rehash();
    return this.size - 1;
  }

  /** Gives the value the next number without looking for an equal one. */
  append(value: unknown): void {
    this.keep(this.codec.words, 0, this.codec.encode(value));
  }

  /** A fresh copy. */
  get(index: number): unknown {
    return this.codec.decode(this.arenaBytes, ((this.offsets[index] as number) + 1) * 4);
  }

  equals(index: number, value: unknown): boolean {
    return this.matches(this.offsets[index] as number, this.codec.words, 0, this.codec.encode(value));
  }

  /** Frees the table. After this, nothing can be taken. */
  seal(): void {
    this.table = new Int32Array(0);
  }

  /** The stored length is not needed, as no encoding begins another. */
  private matches(offset: number, words: Int32Array, start: number, length: number): boolean {
    const { arena } = this;
    for (let word = 0; word < length; word++) if (arena[offset + 1 + word] !== words[start + word]) return false;
    return true;
  }

  private keep(words: Int32Array, start: number, length: number): void {
    const offset = this.used;
    this.used += length + 1;
    if (this.used > this.arena.length) {
      this.arena = grown(this.arena, this.used);
      this.arenaBytes = new Uint8Array(this.arena.buffer);
    }
    const { arena } = this;
    arena[offset] = this.size;
    for (let word = 0; word < length; word++) arena[offset + 1 + word] = words[start + word] as number;
    this.offsets = grown(this.offsets, this.size + 1);
    this.offsets[this.size++] = offset;
    if (this.size === logicLimits.specialiseAtStates) this.specialise();
  }

  private specialise(): void {
    const count = Math.min(
      logicLimits.sampledStates,
      Math.ceil((logicLimits.sampledBytes * this.size) / (this.used * 4)),
    );
    const spread = Array.from({ length: count }, (_, index) => this.size - 1 - Math.floor((index * this.size) / count));
    this.codec.specialise(spread.map((index) => this.get(index)));
  }

  private rehash(): void {
    const old = this.table;
    const table = new Int32Array(old.length * 2);
    const mask = table.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = ((old[from] as number) << 1) & mask;
      while (table[slot + 1] !== 0) slot = (slot + 2) & mask;
      table[slot] = old[from] as number;
      table[slot + 1] = old[from + 1] as number;
    }
    this.table = table;
  }
}
