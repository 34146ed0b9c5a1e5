// What a user has typed and not sent. It outlasts a change of page and a reload, and ends with the tab or the sign-in.
import { useState } from "react";

const keyOf = (name: string): string => `hostproof.draft.${name}`;

/** Give the component a `key` if the name can change. */
export function useDraft(name: string, preset = ""): [string, (text: string) => void] {
  const [text, setText] = useState(() => sessionStorage.getItem(keyOf(name)) ?? preset);
  const change = (next: string): void => {
    setText(next);
    sessionStorage.removeItem(keyOf(name));
    try {
      if (next !== preset) sessionStorage.setItem(keyOf(name), next);
    } catch {
      // It is too large for the browser to keep, and is still in its field.
    }
  };
  return [text, change];
}

/** Once a form has been sent. */
export function dropDrafts(form: string): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(keyOf(`${form} `))) sessionStorage.removeItem(key);
}
