import { LazyAbort } from "../common/lazy-abort.ts";
import type { Exchange } from "../communication/types.ts";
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

/** A flight, as its adapter sees it. Its signals are made only if they are read, so a spread would lose them. */
export class Line implements Exchange {
  readonly light: Flight;
  readonly onHandle: Exchange["onHandle"];
  readonly onProgress: Exchange["onProgress"];

  constructor(flight: Flight, onHandle: Exchange["onHandle"], onProgress: Exchange["onProgress"]) {
    this.light = flight;
    this.onHandle = onHandle;
    this.onProgress = onProgress;
  }

  get cancel(): AbortSignal {
    return this.light.cancel.signal;
  }

  get drop(): AbortSignal {
    return this.light.drop.signal;
  }
}

/** Made once, as the default reason costs a stack trace each time. */
const dropped = new DOMException("The host no longer waits for this reply.", "AbortError");

/** A run's exchanges, by sub-task. One in doubt can have several: a late reply to any of them still counts. */
export class Flights {
  readonly #open = new Map<number, Flight[]>();

  open(send: Send): Flight {
    const flight = { send, cancel: new LazyAbort(), drop: new LazyAbort(), recalled: false };
    this.#open.set(send.task, this.#open.get(send.task)?.concat(flight) ?? [flight]);
    return flight;
  }

  latest(task: number): Flight | undefined {
    return this.#open.get(task)?.at(-1);
  }

  land(flight: Flight): void {
    const others = this.#open.get(flight.send.task)?.filter((other) => other !== flight) ?? [];
    if (others.length > 0) this.#open.set(flight.send.task, others);
    else this.#open.delete(flight.send.task);
  }

  drop(task: number): void {
    const flights = this.#open.get(task) ?? [];
    this.#open.delete(task);
    for (const flight of flights) flight.drop.abort(dropped);
  }

  dropAll(): void {
    for (const task of [...this.#open.keys()]) this.drop(task);
  }
}
