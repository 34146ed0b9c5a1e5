// Quick looks into the text of a draft, which may not parse yet. The plan's own check is the authority.
const template = /\$\{\{(.*?)\}\}/gs;

export const expressionsIn = (text: string): string[] =>
  [...text.matchAll(template)].map(([, source = ""]) => source.trim());

export const literalPart = (text: string): string => text.replace(template, " ");

export const stepsNamedIn = (value: unknown): string[] =>
  [...JSON.stringify(value ?? null).matchAll(/\bsteps\.([A-Za-z_]\w*)/g)].map(([, id = ""]) => id);

/** Every id that can be reached from `id`, but for itself. */
export function reach(id: string, next: (id: string) => readonly string[]): Set<string> {
  const found = new Set([id]);
  for (const one of found) for (const other of next(one)) found.add(other);
  found.delete(id);
  return found;
}
