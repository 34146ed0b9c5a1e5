import type { Problem } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";

const plainWord = /^[\w./:@+-]+$/;

/** A peer chooses its names, so one is quoted before it goes into a line that people paste into a shell. */
export function trustLine(target: string): string {
  return `hostproof registry trust ${plainWord.test(target) ? target : `'${target.replaceAll("'", "'\\''")}'`}`;
}

export const quarantined = (id: string, why: string, remedy: string): Problem => ({
  code: "QUARANTINED",
  cause: `${id} is quarantined: ${why}.`,
  remedy,
});

export const awaitsTrust = (id: string, why: string): Problem =>
  quarantined(id, why, `Review it with \`hostproof registry list\`, then accept it with \`${trustLine(id)}\`.`);

export const unknownEntity = (name: string, known: Iterable<string>, hint = didYouMean(name, known)): Problem => ({
  code: "UNKNOWN_CAPABILITY",
  cause: `No entity is named "${name}".`,
  remedy: `Add it to the config, or pick one from \`hostproof registry list\`.${hint}`,
});

export const unknownCapability = (id: string, known: Iterable<string>): Problem => ({
  code: "UNKNOWN_CAPABILITY",
  cause: `There is no capability "${id}".`,
  remedy: `Pick one from \`hostproof registry list\`.${didYouMean(id, known)}`,
});

export const withdrawn = (id: string): Problem => ({
  code: "UNKNOWN_CAPABILITY",
  cause: `${id} is pinned, but its entity no longer offers it.`,
  remedy: `Use another capability, and drop the pin with \`${trustLine(id)}\`.`,
});

export const disabled = (entity: string): Problem => ({
  code: "ENTITY_DISABLED",
  cause: `${entity} is disabled.`,
  remedy: "Remove `disabled` from its settings to use it.",
});

export const unchecked = (entity: string): Problem => ({
  code: "ENTITY_UNCHECKED",
  cause: `${entity} has not been reached, so only what the lock pins is known of it.`,
  remedy: "Run `hostproof registry lock` to reach and pin it.",
});

export const unreachableEntity = (entity: string, why: string): Problem => ({
  code: "ENTITY_UNREACHABLE",
  cause: `${entity} could not be reached: ${why}.`,
  remedy: "Check that it is running and that its settings are right, then try again.",
});

export const notSent = (id: string): Problem => ({
  code: "CANCELED",
  cause: `The call to ${id} was stopped while its entity was being validated.`,
  remedy: "Retry the run if it is still wanted.",
});
