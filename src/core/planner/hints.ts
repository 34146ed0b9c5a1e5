import type { Capability } from "../../common/capability.ts";
import { partsOf } from "../grounding.ts";
import { firstSentence, oneLine } from "../model/text.ts";

// Actions that no mix of reads and writes adds up to, so that a model is tempted to do something else in their place.
// Before the colon are the verbs of a request; after it, further words by which a capability may offer the action.
const actions = [
  "email mail send fax sms forward notify: message",
  "phone dial ring: call",
  "upload publish post share tweet sync deploy: push",
  "download browse: fetch url http web",
  "delete erase remove wipe trash: destroy drop purge",
  "pay buy sell invest refund: transfer order payment trade purchase",
  "book reserve schedule remind: calendar event reservation",
  "execute run launch install compile restart reboot: start",
  "compress zip unzip: archive",
  "encrypt decrypt: cipher",
  "play: music track",
  "chmod chown: permission owner",
  "print: printer",
].map((line) => line.split(":").map(partsOf) as [string[], string[]]);

/** With one of these at hand, nothing can be ruled out. */
const isOpenEnded = ({ protocol, name }: Capability): boolean =>
  protocol === "a2a" || partsOf(name).some((part) => /^(shell|bash|command|exec|execute|script|eval)$/.test(part));

export const quotation = /(?<!\w)(?:"[^"]*"|'[^']*'|“[^”]*”)/g;
const leadingVerb = /(?<=^|[,;] |\. |\b(?:and|then|so|please|you|also|[a-z]{3,20}ly) )([a-z]+)(?= )/g;

export const cannot = (action: string): string =>
  `No capability says that it can ${action}. Decline, unless one really can.`;

/** A line to follow a request that has such a verb. It knows English only, and decides nothing: the model does. */
export function hintFor(request: string, capabilities: readonly Capability[]): string {
  const unmatched = unmatchedActions(request, capabilities).join(" or ");
  return unmatched && cannot(unmatched);
}

/** The request's verbs for an action that none of the capabilities mentions. */
function unmatchedActions(request: string, capabilities: readonly Capability[]): string[] {
  if (capabilities.some(isOpenEnded)) return [];
  const offered = partsOf(
    capabilities
      .map(({ id, description }) => `${id.replace(/\p{Lu}/gu, " $&")} ${firstSentence(oneLine(description))}`)
      .join(" "),
  );
  const text = request
    .trim()
    .toLowerCase()
    .replace(quotation, "_")
    .replaceAll("e-mail", "email")
    .replace(/remind me (?=wh|how)/g, "tell me ");
  const verbs = new Set([...text.matchAll(leadingVerb)].map(([, verb = ""]) => verb));
  // Without paper, to print is to show.
  if (!/\b(?:printer|paper)\b/.test(text)) verbs.delete("print");
  return [...verbs].filter((verb) => {
    const words = actions.find(([asked]) => asked?.includes(verb))?.flat();
    return words && !offered.some((part) => words.some((word) => part.startsWith(word.replace(/e$/, ""))));
  });
}
