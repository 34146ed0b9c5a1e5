const hidden = /(?![\t\n\r])[\p{Cc}\p{Cf}]/u;

/** Why a text should not reach a model unread, or nothing. */
export function screenText(text: string): string | undefined {
  return hidden.test(text) ? "holds hidden characters" : undefined;
}
