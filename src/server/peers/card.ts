// The Agent Card, and the key that signs it.
import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentCard, generateAgentCardSignature } from "@a2a-js/sdk";
import { calculateJwkThumbprint, type JWK } from "jose";
import { messageOf, ProblemError } from "../../common/problem.ts";
import type { Settings } from "../../config/types.ts";
import type { Playbook } from "../../plan/types.ts";
import { delegationKey } from "../../policy/delegation.ts";
import { version } from "../package.ts";
import { descriptionOf, inputsOf, requestSkill } from "./skills.ts";

export const delegationExtension = "urn:hostproof:delegation:1";

function createKeyFile(file: string): void {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const draft = `${file}.${randomUUID()}`;
  try {
    writeFileSync(draft, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600, flush: true });
    linkSync(draft, file); // Unlike a rename, it loses to a process that got there first.
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Made once for each data folder, since callers pin it. */
function signingKey(dataDir: string): KeyObject {
  const file = join(dataDir, "agent-key.pem");
  try {
    mkdirSync(dataDir, { recursive: true });
    if (!existsSync(file)) createKeyFile(file);
    const key = createPrivateKey(readFileSync(file));
    if (key.asymmetricKeyDetails?.namedCurve !== "prime256v1") throw new Error("it is no P-256 key");
    return key;
  } catch (error) {
    throw new ProblemError({
      code: "AGENT_KEY_UNUSABLE",
      file,
      cause: `The key that signs the Agent Card cannot be used (${messageOf(error)}).`,
      remedy: "Restore it, or delete it to get a new one. Callers that pinned the old key must then pin the new.",
    });
  }
}

function skillOf(playbook: Playbook): object {
  const { name, plan } = playbook;
  const inputs = inputsOf(playbook);
  // A skill has no schema of its own, and a planner that calls us reads only this text.
  const takes = Object.keys(inputs.properties).length > 0 ? ` Its data part: ${JSON.stringify(inputs)}` : "";
  return { id: name, name, description: descriptionOf(playbook) + takes, tags: ["playbook"], examples: plan.phrases };
}

export async function signedCard(settings: Settings, url: string): Promise<{ card: AgentCard; publicKey: JWK }> {
  const { name, playbooks, dataDir } = settings;
  const interfaces = (protocolVersion: string): object[] => [
    { url: `${url}/a2a`, protocolBinding: "JSONRPC", protocolVersion },
    { url: `${url}/a2a/rest`, protocolBinding: "HTTP+JSON", protocolVersion },
  ];
  const extension = {
    uri: delegationExtension,
    description: `Reads the chain of hosts, their scopes and the deadline from the metadata key ${delegationKey}.`,
  };
  const card = AgentCard.fromJSON({
    name,
    description: `${name}, a hostproof host. It checks each plan before it runs it, and reports what was done, what was not, and what is unknown.`,
    version,
    supportedInterfaces: [...interfaces("1.0"), ...interfaces("0.3")],
    capabilities: { streaming: true, extensions: [extension] },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: ["text/plain", "application/json"],
    defaultOutputModes: ["text/plain", "application/json"],
    skills: [
      { id: requestSkill.name, ...requestSkill, tags: ["planning"] },
      ...playbooks.filter((playbook) => playbook.name !== requestSkill.name).map(skillOf),
    ],
  });
  const key = signingKey(dataDir);
  const jwk = createPublicKey(key).export({ format: "jwk" }) as JWK;
  const publicKey = { ...jwk, kid: await calculateJwkThumbprint(jwk), alg: "ES256", use: "sig" };
  const header = { alg: "ES256", typ: "JOSE", kid: publicKey.kid, jku: `${url}/.well-known/jwks.json` };
  const sign = generateAgentCardSignature(key, header);
  // The SDK leaves the security scheme out of what it signs and verifies, unless it is given the card as served.
  // Other verifiers keep it in, so each gets a signature.
  const signed = await Promise.all([card, AgentCard.toJSON(card) as AgentCard].map(sign));
  return { card: { ...card, signatures: signed.flatMap(({ signatures }) => signatures) }, publicKey };
}
