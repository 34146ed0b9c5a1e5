export const quoted = (name: string): string => `"${name}"`;

/** `"a"`, `"a" and "b"`, or `"a", "b", "c", "d" and 2 more`. */
export function listOf(names: readonly string[], joiner = "and"): string {
  const all = [...new Set(names)].map(quoted);
  const parts = all.length > 5 ? [...all.slice(0, 4), `${all.length - 4} more`] : all;
  return parts.length < 2 ? parts.join("") : `${parts.slice(0, -1).join(", ")} ${joiner} ${parts.at(-1)}`;
}
