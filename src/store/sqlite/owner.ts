// Who owns a run, and whether that process still lives.
import { randomUUID } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";

export interface Owners {
  /** This store's name as an owner. */
  self: string;
  /** `undefined` when only its lease can tell. */
  isAlive(owner: string): boolean | undefined;
}

/** Whether a run's owner lives, by the system's word or else by its lease. */
export function isLiving(owners: Owners, owner: string | null, leaseUntil: number | null, now: number): boolean {
  if (owner === owners.self) return true; // Asking the system costs a file read.
  return owner !== null && (owners.isAlive(owner) ?? (leaseUntil ?? 0) > now);
}

interface Owner {
  machine: string;
  pid: number;
  /** Tells a process from a later one with the same id. */
  birth: string | undefined;
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Linux only: the state and start time of a process. */
function statOf(pid: number): { state?: string; birth?: string } {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { state: fields?.[0], birth: fields?.[19] };
}

function exists(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

export function processOwners(): Owners {
  // Containers can share a host name and still not see each other's processes.
  const machine = `${hostname()} ${attempt(() => readlinkSync("/proc/self/ns/pid")) ?? ""}`;
  const self: Owner = { machine, pid: process.pid, birth: statOf(process.pid).birth };
  return {
    self: JSON.stringify({ ...self, store: randomUUID() }),
    isAlive(text) {
      const owner = JSON.parse(text) as Owner;
      if (owner.machine !== machine) return undefined;
      if (!exists(owner.pid)) return false;
      const { state, birth } = statOf(owner.pid);
      return birth === undefined ? undefined : state !== "Z" && birth === owner.birth;
    },
  };
}
