// Proves the properties for every kind of sub-task, so that no run has to. The build fails unless they all hold.
// Like the compiler, it does nothing if its inputs are as they were.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { kindsProofFile } from "../dist/src/host/proved-kinds.js";

const hash = createHash("sha256");
for (const layer of ["kernel", "verify", "logic"]) {
  const folder = new URL(`../dist/src/${layer}/`, import.meta.url);
  const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".js"));
  for (const name of files.sort()) hash.update(readFileSync(new URL(name, folder)));
}
const inputs = hash.digest("hex");

if (!existsSync(kindsProofFile) || !readFileSync(kindsProofFile, "utf8").includes(inputs)) {
  rmSync(kindsProofFile, { force: true });
  const proof = (await import("../dist/src/verify/kernel.js")).verifyKinds();
  if (!proof.holds) throw new Error('The kernel breaks a property. Run "hostproof verify" to see how.');
  writeFileSync(kindsProofFile, JSON.stringify({ inputs, proof }));
}
