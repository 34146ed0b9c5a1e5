// All the properties of one scope as one automaton over letters, so that a move costs one look-up however many there are.
import { MonitorAutomaton } from "../logic/monitor-automaton.ts";
import { type Letter, meaningOf } from "./atoms.ts";
import { claims } from "./claims.ts";
import { type Property, properties } from "./properties.ts";

interface Part {
  property: Property;
  /** Its place among all the properties. */
  rank: number;
  automaton: MonitorAutomaton;
  tests: ((letter: Letter) => boolean)[];
}

export interface Position {
  /** The state of each part. */
  readonly states: readonly number[];
  /** The properties that are broken for good. */
  readonly broken: readonly Property[];
  readonly next: Map<Letter, Position>;
  /** The last look-up in `next`. Most positions meet the same letter again and again. */
  lastLetter: Letter;
  lastNext: Position | undefined;
}

export class Product {
  readonly parts: readonly Part[];
  readonly start: Position;
  readonly #positions = new Map<string, Position>();

  constructor(scope: Property["scope"]) {
    this.parts = claims()
      .filter(({ property }) => property.scope === scope)
      .map(({ property, formula }) => {
        const automaton = new MonitorAutomaton(formula);
        const tests = automaton.atoms.map((atom) => meaningOf(scope, atom));
        return { property, rank: properties.indexOf(property), automaton, tests };
      });
    this.start = this.#position(this.parts.map(({ automaton }) => automaton.start));
  }

  step(from: Position, letter: Letter): Position {
    if (from.lastLetter !== letter) {
      from.lastNext = from.next.get(letter) ?? this.#workOut(from, letter);
      from.lastLetter = letter;
    }
    return from.lastNext as Position;
  }

  #workOut(from: Position, letter: Letter): Position {
    const states = this.parts.map(({ automaton, tests }, part) => {
      const mask = tests.reduce((bits, test, bit) => (test(letter) ? bits | (1 << bit) : bits), 0);
      return automaton.step(from.states[part] as number, mask);
    });
    const position = this.#position(states);
    from.next.set(letter, position);
    return position;
  }

  /** Reads the same letter until that changes nothing, as happens to a sub-task while others move. */
  rest(from: Position, letter: Letter): Position {
    let position = from;
    for (let next = this.step(from, letter); next !== position; next = this.step(next, letter)) position = next;
    return position;
  }

  #position(states: number[]): Position {
    const key = states.join();
    const position = this.#positions.get(key) ?? {
      states,
      broken: this.parts
        .filter(({ automaton }, part) => automaton.verdict(states[part] as number) === "violated")
        .map(({ property }) => property),
      next: new Map(),
      lastLetter: Number.NaN,
      lastNext: undefined,
    };
    this.#positions.set(key, position);
    return position;
  }
}

const products = new Map<string, Product>();

/** One for the whole process: what it has worked out serves every later run. */
export function productOf(scope: Property["scope"]): Product {
  const product = products.get(scope) ?? new Product(scope);
  products.set(scope, product);
  return product;
}
