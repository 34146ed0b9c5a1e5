// The Agent Card, and the key that signs it.

import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentCard, generateAgentCardSignature } from "@a2a-js/sdk";
import { calculateJwkThumbprint, type JWK } from "jose";
import { stringifyJson } from "../../common/json.ts";
import { messageOf, ProblemError } from "../../common/problem.ts";
import type { Settings } from "../../config/types.ts";
import { fileInputsOf } from "../../plan/file-inputs.ts";
import type { Playbook } from "../../plan/types.ts";
import { delegationKey } from "../../policy/delegation.ts";
import { playbooksFor } from "../access.ts";
import { version } from "../package.ts";
import { byScopes } from "./by-scopes.ts";
import { descriptionOf, inputsOf, requestSkill } from "./skills.ts";

export const delegationExtension = "urn:hostproof:delegation:1";

const modes = ["text/plain", "application/json"];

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
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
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
  const takes = Object.keys(inputs.properties).length > 0 ? ` Its data part: ${stringifyJson(inputs)}` : "";
  const inputModes = fileInputsOf({ plan }, []).length > 0 ? [...modes, "*/*"] : undefined;
  const description = descriptionOf(playbook) + takes;
  return { id: name, name, description, tags: ["playbook"], examples: plan.phrases, inputModes };
}

function cardOf(name: string, url: string, playbooks: readonly Playbook[]): AgentCard {
  const interfaces = (protocolVersion: string): object[] => [
    { url: `${url}/a2a`, protocolBinding: "JSONRPC", protocolVersion },
    { url: `${url}/a2a/rest`, protocolBinding: "HTTP+JSON", protocolVersion },
  ];
  const extension = {
    uri: delegationExtension,
    description: `Reads the chain of hosts, their scopes and the deadline from the metadata key ${delegationKey}.`,
  };
  return AgentCard.fromJSON({
    name,
    description: `${name}, a hostproof host. It checks each plan before it runs it, and reports what was done, what was not, and what is unknown.`,
    version,
    supportedInterfaces: [...interfaces("1.0"), ...interfaces("0.3")],
    capabilities: { streaming: true, extendedAgentCard: true, extensions: [extension] },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: modes,
    defaultOutputModes: modes,
    skills: [
      { id: requestSkill.name, ...requestSkill, tags: ["planning"] },
      ...playbooks.filter((playbook) => playbook.name !== requestSkill.name).map(skillOf),
    ],
  });
}

export interface Cards {
  publicKey: JWK;
  /** For whoever sends no token. It lists only the playbooks that say `public: true`. */
  anonymous(): Promise<AgentCard>;
  /** It also lists the playbooks that this user could run. */
  of(user: string): Promise<AgentCard>;
}

export async function signedCards(host: { readonly settings: Settings }, url: string): Promise<Cards> {
  const key = signingKey(host.settings.dataDir);
  const jwk = createPublicKey(key).export({ format: "jwk" }) as JWK;
  const publicKey = { ...jwk, kid: await calculateJwkThumbprint(jwk), alg: "ES256", use: "sig" };
  const header = { alg: "ES256", typ: "JOSE", kid: publicKey.kid, jku: `${url}/.well-known/jwks.json` };
  const sign = generateAgentCardSignature(key, header);
  async function signedCard(settings: Settings, own: readonly Playbook[]): Promise<AgentCard> {
    const listed = settings.playbooks.filter((playbook) => playbook.plan.public || own.includes(playbook));
    const card = cardOf(settings.name, url, listed);
    // The SDK leaves the security scheme out of what it signs and verifies, unless it is given the card as served.
    // Other verifiers keep it in, so each gets a signature. So does a card of 0.3, which names the extended card elsewhere.
    const legacy = {
      ...card,
      capabilities: card.capabilities && { ...card.capabilities, extendedAgentCard: undefined },
    };
    const forms = [card, legacy].flatMap((form) => [form, AgentCard.toJSON(form) as AgentCard]);
    const signed = await Promise.all(forms.map(sign));
    return { ...card, signatures: signed.flatMap(({ signatures }) => signatures) };
  }
  const anonymous = byScopes((settings) => signedCard(settings, []));
  const own = byScopes((settings, user) => signedCard(settings, playbooksFor(settings, user)));
  return { publicKey, anonymous: () => anonymous(host.settings, ""), of: (user) => own(host.settings, user) };
}
