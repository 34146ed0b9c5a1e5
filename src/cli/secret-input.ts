import { decodeText } from "../common/document.ts";
import { configLimits } from "../limits/config.ts";
import { usageError } from "./flags.ts";

async function readPiped(): Promise<string> {
  const pieces: Buffer[] = [];
  let total = 0;
  for await (const piece of process.stdin) {
    total += piece.length;
    if (total > configLimits.secretBytes) {
      throw usageError(
        `The secret is longer than ${configLimits.secretBytes / 1024} KiB.`,
        "Pipe in the secret alone.",
      );
    }
    pieces.push(piece);
  }
  return decodeText(Buffer.concat(pieces), "stdin");
}

async function readHidden(message: string): Promise<string | undefined> {
  const { isCancel, password } = await import("@clack/prompts");
  const typed = await password({ message, output: process.stderr });
  return isCancel(typed) ? undefined : (typed ?? "");
}

/** What is typed at a hidden prompt, or piped in less its last line break. Undefined if the user backs out. */
export const readUnseen = async (message: string): Promise<string | undefined> =>
  process.stdin.isTTY ? await readHidden(message) : (await readPiped()).replace(/\r?\n$/, "");

/** Reads a secret from a hidden prompt or a pipe, never from arguments, which others can see. Undefined if the user backs out. */
export async function readSecret(message: string): Promise<string | undefined> {
  const secret = (await readUnseen(message))?.trim();
  if (secret === "")
    throw usageError(
      "No secret was given.",
      'Type it at the prompt, or pipe it in: printf %s "$TOKEN" | hostproof credentials set ENTITY',
    );
  return secret;
}
