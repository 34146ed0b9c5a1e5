import { termsOf } from "./terms.ts";

// Before the colon are words of requests; after it, the words that tools use for the same thing.
const groups = [
  "photo photograph picture poster cover: image",
  "film cinema: movie",
  "series sitcom television: tv",
  "actor actress director directed star starring starred: cast crew credit",
  "song: track music",
  "singer band musician: artist",
  "book reservation: reserve",
  "purchase: buy",
  "cab taxi: ride",
  "folder: directory",
  "rename: move",
  "erase remove: delete",
  "alike related similar: similar related",
  "statistics: stats",
  "current now: realtime",
  "suggest recommend: recommendation",
  "meeting appointment: event calendar",
  "convert conversion: exchange",
  "doctor: medical",
].map((line) => line.split(":").map(termsOf));

export const synonymsOf = (term: string): string[] => groups.find(([said]) => said?.includes(term))?.[1] ?? [];
