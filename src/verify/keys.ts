// Short keys for the parts of a state. Most parts are shared between states, so each object is read once.
import type { HostState, Node } from "../kernel/state.ts";
import type { Task } from "../kernel/task.ts";
import { toArray } from "../kernel/vector.ts";
import type { Observer } from "./observer.ts";
import type { TaskView } from "./task-view.ts";
import type { Pending, World } from "./world.ts";

/** The one abstraction: attempts are counted as none or some. The kernel only asks whether two numbers are equal. */
const capped = <T extends { attempt: number }>(record: T): T => ({
  ...record,
  attempt: Math.min(record.attempt, 1),
  waits: 0,
  number: 0,
});

export class Keys {
  readonly #texts = new Map<string, string>();
  readonly #objects = new WeakMap<object, string>();

  /** Two characters for any text, which no spelled-out value contains. */
  short(text: string): string {
    let key = this.#texts.get(text);
    if (key === undefined) {
      const { size } = this.#texts;
      key = String.fromCharCode(0x100 + (size & 0x7fff), 0x100 + (size >>> 15));
      this.#texts.set(text, key);
    }
    return key;
  }

  #once<T extends object>(part: T, spell: (part: T) => string): string {
    let key = this.#objects.get(part);
    if (key === undefined) {
      key = this.short(spell(part));
      this.#objects.set(part, key);
    }
    return key;
  }

  #values(record: object): string {
    let text = "";
    for (const value of Object.values(record)) {
      if (typeof value !== "object" || value === null) text += `${value},`;
      else if (Array.isArray(value) && value.length === 0) text += ",";
      else text += this.#once(value, JSON.stringify);
    }
    return text;
  }

  readonly #spellRecord = (record: Task | TaskView): string => this.#values(capped(record));

  readonly #spellNode = ({ place, task, pending, dead, canceled, ahead, behind }: Node): string =>
    `${this.#once(place, JSON.stringify)}${this.task(task)}${pending},${dead},${canceled},${ahead},${behind}`;

  task(task: Task): string {
    return this.#once(task, this.#spellRecord);
  }

  kernel(state: HostState): string {
    const { nodes, settings: _, ...rest } = state;
    let key = this.short(this.#values(rest));
    for (const node of toArray(nodes)) key += this.#once(node, this.#spellNode);
    return key;
  }

  outside({ tasks, ...world }: World, { request, views }: Observer): string {
    let key = this.short(this.#values(world) + this.#values(request));
    views.forEach((view, index) => {
      key += this.#once(view, this.#spellRecord) + this.#once(tasks[index] as Pending, this.#spellOwed);
    });
    return key;
  }

  readonly #spellOwed = ({ timer, job, flight, wanted, holds }: Pending): string =>
    `${timer},${job},${flight?.exchange},${wanted.length},${holds.length}`;
}
