import type { Problem } from "../common/problem.ts";
import { configLimits } from "../limits/config.ts";

/** Origins and the built-in steps go by these names. */
const reserved = ["host", "user", "request", "model"];

/** The nearest name that an entity may have: the name itself, if it may. */
export function usableName(name: string): string {
  const plain = name
    .slice(0, configLimits.entityNameChars)
    .replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-")
    .replace(/^[.-]+|[.-]+$/g, "");
  return reserved.includes(plain) ? `${plain}-mcp` : plain || "server";
}

export function nameProblem(name: string): Problem | undefined {
  if (usableName(name) === name) return undefined;
  if (reserved.includes(name)) {
    return {
      code: "CONFIG_NAME_RESERVED",
      cause: `No entity may be named "${name}": ${reserved.join(", ")} are reserved.`,
      remedy: `Rename it, for example to "my-${name}".`,
    };
  }
  return {
    code: "CONFIG_NAME_INVALID",
    cause: `${JSON.stringify(name.slice(0, 100))} cannot be an entity's name.`,
    remedy: `Use up to ${configLimits.entityNameChars} letters, digits, "_", "-" and ".", as in "${usableName(name)}".`,
  };
}
