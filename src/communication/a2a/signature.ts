import { AgentCard, canonicalizeAgentCard } from "@a2a-js/sdk";
import { parseLegacyAgentCard } from "@a2a-js/sdk/compat/v0_3/client";
import { base64url, decodeProtectedHeader, flattenedVerify, importJWK, type JWK } from "jose";
import { canonical, isObject, type Json, type JsonObject } from "../../common/json.ts";
import { a2aLimits } from "../../limits/remote.ts";
import { refusal } from "../link.ts";

/**
 * The part of a card that one of `keys` signed. The card as served must not be used after this: the SDK's canonical
 * form leaves out every field that it does not know, such as `url`, so anyone could add those to a signed card.
 * The SDK's own verifier is not used, as it prints to stdout.
 */
export async function signedContent(card: JsonObject, keys: JsonObject[], entity: string): Promise<JsonObject> {
  const signatures = Array.isArray(card.signatures) ? card.signatures.slice(0, a2aLimits.signaturesMax) : [];
  for (const payload of payloadsOf(card)) {
    for (const signature of signatures) {
      for (const key of keys) if (await verifies(payload, signature, key)) return JSON.parse(payload);
    }
  }
  throw refusal(
    "ENTITY_UNTRUSTED",
    signatures.length === 0
      ? `The Agent Card of ${entity} is not signed, but keys are pinned for it.`
      : `No signature on the Agent Card of ${entity} matches a pinned key: the card was changed, or another key signed it.`,
    `Ask the agent's owner for its public JWK, and compare it with the keys of ${entity} in the config.`,
  );
}

/** Signers differ in what they take as the canonical form. The fullest forms come first. */
function payloadsOf(card: JsonObject): Set<string> {
  const { signatures: _, ...content } = card;
  const forms = [
    () => canonical(content),
    () => canonical(withoutEmpty(content) ?? {}),
    () => canonicalizeAgentCard(content as unknown as AgentCard),
    () => canonicalizeAgentCard(AgentCard.fromJSON(content)),
    () => canonicalizeAgentCard(parseLegacyAgentCard(content)),
  ];
  const payloads = new Set<string>();
  for (const form of forms) {
    try {
      payloads.add(form());
    } catch {
      // A card that has no such form was not signed in it.
    }
  }
  return payloads;
}

function withoutEmpty(value: Json): Json | undefined {
  if (typeof value !== "object" || value === null) return value === "" || value === null ? undefined : value;
  const kept = Object.entries(value)
    .map(([key, item]) => [key, withoutEmpty(item)] as const)
    .filter((entry): entry is [string, Json] => entry[1] !== undefined);
  if (kept.length === 0) return undefined;
  return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
}

/** Only the pinned key counts: `jku`, `jwk` and `x5u` in the header are the signer's own claims. */
async function verifies(payload: string, signature: Json, key: JsonObject): Promise<boolean> {
  if (!isObject(signature) || key.kty === "oct") return false;
  try {
    const jws = { protected: String(signature.protected), signature: String(signature.signature) };
    const { alg } = decodeProtectedHeader(jws);
    if (key.alg !== undefined && key.alg !== alg) return false;
    await flattenedVerify({ ...jws, payload: base64url.encode(payload) }, await importJWK(key as JWK, alg));
    return true;
  } catch {
    return false;
  }
}
