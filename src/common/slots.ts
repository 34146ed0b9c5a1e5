interface Slot<T> {
  key: number;
  value: T;
}

/**
 * A map from small whole numbers, for entries that come and go at every step.
 * A `Map` links each table that it outgrows to the next, so one that V8 has tenured keeps all later values from dying young.
 */
export class Slots<T> {
  readonly #least: number;
  /** For each key, one more than its position in `#slots`. */
  readonly #positions: number[] = [];
  readonly #slots: (Slot<T> | undefined)[] = [];
  #size = 0;

  /** `least` is the smallest key. */
  constructor(least = 0) {
    this.#least = least;
  }

  get(key: number): T | undefined {
    const position = this.#positions[key - this.#least];
    return position ? this.#slots[position - 1]?.value : undefined;
  }

  set(key: number, value: T): void {
    const position = this.#positions[key - this.#least] || ++this.#size;
    this.#positions[key - this.#least] = position;
    this.#slots[position - 1] = { key, value };
  }

  delete(key: number): void {
    const position = this.#positions[key - this.#least];
    if (!position) return;
    const last = this.#slots[--this.#size] as Slot<T>;
    this.#slots[position - 1] = last;
    this.#positions[last.key - this.#least] = position;
    this.#slots[this.#size] = undefined;
    this.#positions[key - this.#least] = 0;
  }

  /** A copy, by key. */
  entries(): Slot<T>[] {
    return (this.#slots.slice(0, this.#size) as Slot<T>[]).sort((a, b) => a.key - b.key);
  }
}
