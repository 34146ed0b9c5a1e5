import type { Pins } from "./pin.ts";

/** Returns its argument to change nothing, and nothing to drop the entity's pins. */
export type PinChange = (pins: Pins | undefined) => Pins | undefined;

/** Where pins are kept. Other processes read and write them too. */
export interface PinStore {
  /** As of the last good read. Absent: the entity was never pinned. */
  pins(entity: string): Pins | undefined;
  /** Reads what can be read at once. Throws a ProblemError if that is damaged. */
  load(): void;
  /** Like `load`, for a process at work: damage leaves the last good pins in force. */
  reload(): void;
  /** Reads a store that lies across a network. If it rejects, the last good pins stay in force. */
  fetch?(): Promise<void>;
  /** Changes one entity's pins as they are stored at that moment. */
  update(entity: string, change: PinChange): Promise<void>;
}
