// Some servers leave a model's reasoning at the start of its reply.

const tags = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["[THINK]", "[/THINK]"],
] as const;

/** Where a tag stands on a line of its own, outside a block of code. In a sentence or a JSON string it is only text. */
function lineOf(tag: string, text: string): number {
  let [at, isCode] = [0, false];
  for (const line of text.split("\n")) {
    if (!isCode && line.trimEnd() === tag) return at;
    if (line.trimStart().startsWith("```")) isCode = !isCode;
    at += line.length + 1;
  }
  return -1;
}

/**
 * The reply without its reasoning. A chat template may write the opening tag itself, so a closing tag on a line of its
 * own also ends reasoning. What the model may have copied from `prompt` is kept.
 */
export function withoutReasoning(reply: string, prompt: string): string {
  const text = reply.trim();
  for (const [open, close] of tags) {
    const isOpened = text.startsWith(open);
    const end = isOpened ? text.indexOf(close) : lineOf(close, text);
    if (end < 0 && isOpened) return "";
    if (end < 0) continue;
    const reasoning = text.slice(0, end + close.length);
    const isText = isOpened ? prompt.includes(reasoning) : reasoning.includes(open) || prompt.includes(close);
    if (!isText) return text.slice(reasoning.length).trim();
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
