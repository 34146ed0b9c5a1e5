import { basename, delimiter, dirname, resolve } from "node:path";
import type { Flags } from "./flags.ts";

/** Spells a later command, such as `answer RUN WAIT yes`, so that it can be pasted into a shell. */
export type NextCommand = (command: string, args: string[], user?: string) => string;

export function quote(word: string): string {
  if (process.platform === "win32") return /^[\w+:./\\-]+$/.test(word) ? word : `"${word.replaceAll('"', '""')}"`;
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** How this program was started, since `hostproof` is on no PATH in a clone or under npx. */
function programWords(): string[] {
  const script = process.argv[1] ?? "hostproof";
  const onPath = (process.env.PATH ?? "").split(delimiter).includes(dirname(script));
  const lentByNpm = process.env.npm_command !== undefined && basename(dirname(script)) === ".bin";
  if (basename(script) === "hostproof" && onPath && !lentByNpm) return ["hostproof"];
  return ["node", script];
}

export function nextCommandOf({ config, data, yes }: Flags): NextCommand {
  const where = [...(config ? ["--config", resolve(config)] : []), ...(data ? ["--data", resolve(data)] : [])];
  return (command, args, user) => {
    // A command that refuses should approve nothing.
    const approval = yes && ["answer", "resume", "retry"].includes(command) && !args.includes("no") ? ["--yes"] : [];
    const words = [command, ...args, ...(user ? ["--user", user] : []), ...approval, ...where];
    return [...programWords(), ...words].map(quote).join(" ");
  };
}
