// Some servers leave a model's reasoning at the start of its reply.

const tags = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["[THINK]", "[/THINK]"],
] as const;

/**
 * The reply without its reasoning. A chat template may write the opening tag itself, so a closing tag alone also ends
 * reasoning, unless the model could have copied it from `prompt`.
 */
export function withoutReasoning(reply: string, prompt: string): string {
  const text = reply.trim();
  for (const [open, close] of tags) {
    const end = text.indexOf(close);
    if (text.startsWith(open)) return end < 0 ? "" : text.slice(end + close.length).trim();
    if (end >= 0 && !text.includes(open) && !prompt.includes(close)) return text.slice(end + close.length).trim();
  }
  return text;
}

/** Passes on a stream of text from where its reasoning ends. Reasoning with no opening tag cannot be told in time. */
export function afterReasoning(onText: (delta: string) => void): (delta: string) => void {
  let held: string | undefined = "";
  return (delta) => {
    if (held === undefined) return onText(delta);
    const text = (held + delta).trimStart();
    const [, close] = tags.find(([open]) => text.startsWith(open) || open.startsWith(text)) ?? [];
    const end = close ? text.indexOf(close) : 0;
    const answer = end < 0 ? "" : text.slice(end + (close?.length ?? 0)).trimStart();
    held = answer ? undefined : text;
    if (answer) onText(answer);
  };
}
