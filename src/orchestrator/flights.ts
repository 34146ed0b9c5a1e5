import type { Json } from "../common/json.ts";
import { LazyAbort } from "../common/lazy-abort.ts";
import { Slots } from "../common/slots.ts";
import type { Exchange } from "../communication/types.ts";
import type { News } from "../journal/entry.ts";
import type { Send } from "./work/exchange.ts";

/** An exchange, from the kernel's decision to send it until its outcome. */
export interface Flight {
  send: Send;
  /** Ask the peer to stop. */
  cancel: LazyAbort;
  /** Stop listening. */
  drop: LazyAbort;
  /** It was aborted or dropped before the journal let it leave. */
  recalled: boolean;
}

/** Hears what a peer says before its outcome. */
export interface Listener {
  hear(news: News): void;
  progress(task: number, progress: { message?: string; fraction?: number }): void;
}

/** A flight, as its adapter sees it. Its members are made only if they are read, so a spread would lose them. */
export class Line implements Exchange {
  readonly light: Flight;
  readonly #listener: Listener;

  constructor(flight: Flight, listener: Listener) {
    this.light = flight;
    this.#listener = listener;
  }

  get cancel(): AbortSignal {
    return this.light.cancel.signal;
  }

  get drop(): AbortSignal {
    return this.light.drop.signal;
  }

  get onHandle(): Exchange["onHandle"] {
    const { task, attempt } = this.light.send;
    return (handle: Json) => this.#listener.hear({ event: { type: "handled", task, attempt }, facts: { handle } });
  }

  get onProgress(): Exchange["onProgress"] {
    return (progress) => this.#listener.progress(this.light.send.task, progress);
  }
}

/** Made once, as the default reason costs a stack trace each time. */
const dropped = new DOMException("The host no longer waits for this reply.", "AbortError");

/** A run's exchanges, by sub-task. One in doubt can have several: a late reply to any of them still counts. */
export class Flights {
  readonly #open = new Slots<Flight[]>();

  open(send: Send): Flight {
    const flight = { send, cancel: new LazyAbort(), drop: new LazyAbort(), recalled: false };
    this.#open.set(send.task, this.#open.get(send.task)?.concat(flight) ?? [flight]);
    return flight;
  }

  latest(task: number): Flight | undefined {
    return this.#open.get(task)?.at(-1);
  }

  land(flight: Flight): void {
    const { task } = flight.send;
    const flights = this.#open.get(task);
    const at = flights?.indexOf(flight) ?? -1;
    if (!flights || at < 0) return;
    if (flights.length > 1) flights.splice(at, 1);
    else this.#open.delete(task);
  }

  drop(task: number): void {
    const flights = this.#open.get(task);
    if (!flights) return;
    this.#open.delete(task);
    for (const flight of flights) flight.drop.abort(dropped);
  }

  dropAll(): void {
    for (const { key } of this.#open.entries()) this.drop(key);
  }
}
