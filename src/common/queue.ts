/** First in, first out. An array's `shift` takes time in proportion to its length. */
export class Queue<T> {
  #items: (T | undefined)[] = [];
  #first = 0;

  get size(): number {
    return this.#items.length - this.#first;
  }

  push(item: T): void {
    this.#items.push(item);
  }

  shift(): T | undefined {
    if (this.size === 0) return undefined;
    const item = this.#items[this.#first];
    this.#items[this.#first++] = undefined;
    if (this.#first * 2 >= this.#items.length && this.#first > 1024)
      [this.#items, this.#first] = [this.#items.slice(this.#first), 0];
    return item;
  }
}
