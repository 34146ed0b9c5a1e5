import { existsSync, readFileSync } from "node:fs";
import type { Proof } from "../verify/kernel.ts";

/** Written by the build, which fails unless every property holds. */
export const kindsProofFile = new URL("kinds-proof.json", import.meta.url);

let proof: Proof | undefined;

/** What was proved of every kind of sub-task, for a report on a plan. Unbuilt source has to explore them itself. */
export async function provedKinds(): Promise<Proof> {
  proof ??= existsSync(kindsProofFile)
    ? (JSON.parse(readFileSync(kindsProofFile, "utf8")).proof as Proof)
    : (await import("../verify/kernel.ts")).verifyKinds();
  return proof;
}
