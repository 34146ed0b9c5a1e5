// Webhook signatures, as Standard Webhooks, GitHub and Stripe each define theirs. All are over the body's own bytes.
import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import type { Problem } from "../common/problem.ts";
import { triggerLimits } from "../limits/triggers.ts";

export const signatureSchemes = ["standard", "github", "stripe", "bearer"] as const;

export type SignatureScheme = (typeof signatureSchemes)[number];

export interface Delivery {
  /** Names are in lower case. */
  headers: Record<string, string | undefined>;
  bytes: Uint8Array;
}

const hmac = (key: string | Buffer, prefix: string, bytes: Uint8Array): Buffer =>
  createHmac("sha256", key).update(prefix).update(bytes).digest();

export const isBase64 = (text: string): boolean => /^([\w+/-]{4})*([\w+/-]{2}(==)?|[\w+/-]{3}=?)?$/.test(text);

/**
 * The standard's secret is `whsec_` and base64. It says nothing of one without that prefix, which its libraries decode
 * all the same and others use as it is, so such a secret stands for both keys.
 */
function standardKeys(secret: string): Buffer[] {
  if (secret.startsWith("whsec_")) return [Buffer.from(secret.slice("whsec_".length), "base64")];
  const decoded = Buffer.from(secret, "base64");
  return decoded.toString("base64") === secret ? [decoded, Buffer.from(secret)] : [Buffer.from(secret)];
}

const standardSignatures = (secret: string, id: string, seconds: string, bytes: Uint8Array): string[] =>
  standardKeys(secret).map((key) => `v1,${hmac(key, `${id}.${seconds}.`, bytes).toString("base64")}`);

/** The headers of a POST that follows Standard Webhooks. */
export function signedHeaders(secrets: readonly string[], id: string, bytes: Uint8Array): Record<string, string> {
  const seconds = String(Math.floor(Date.now() / 1000));
  const signatures = secrets.flatMap((secret) => standardSignatures(secret, id, seconds, bytes));
  return { "webhook-id": id, "webhook-timestamp": seconds, "webhook-signature": signatures.join(" ") };
}

/** What a delivery offers as proof, and what one secret would make of it. */
interface Proof {
  header: string;
  given: string[];
  expected(secret: string): string[];
  /** When it was signed, if the scheme signs that. */
  seconds?: string;
}

const proofs: Record<SignatureScheme, (delivery: Delivery) => Proof> = {
  standard({ headers, bytes }) {
    const { "webhook-id": id, "webhook-timestamp": seconds = "", "webhook-signature": signatures } = headers;
    return {
      header: "webhook-id, webhook-timestamp and webhook-signature",
      given: id && signatures ? signatures.split(" ") : [],
      expected: (secret) => standardSignatures(secret, id ?? "", seconds, bytes),
      seconds,
    };
  },
  github: ({ headers, bytes }) => ({
    header: "X-Hub-Signature-256",
    given: headers["x-hub-signature-256"]?.split(",", 1) ?? [],
    expected: (secret) => [`sha256=${hmac(secret, "", bytes).toString("hex")}`],
  }),
  stripe({ headers, bytes }) {
    const fields = (headers["stripe-signature"] ?? "").split(",").map((field) => field.trim());
    const seconds = fields.find((field) => field.startsWith("t="))?.slice(2) ?? "";
    return {
      header: "Stripe-Signature",
      given: fields.filter((field) => field.startsWith("v1=")),
      // Stripe's secret also starts with whsec_, but is the key just as it is written.
      expected: (secret) => [`v1=${hmac(secret, `${seconds}.`, bytes).toString("hex")}`],
      seconds,
    };
  },
  bearer: ({ headers }) => ({
    header: "Authorization: Bearer",
    given: /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.slice(1) ?? [],
    expected: (secret) => [secret],
  }),
};

/** Hashed first, so that the time taken says nothing of a secret's length either. */
const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Why a delivery is not from a holder of one of these secrets, or is too old to be taken as such. */
export function checkSignature(
  scheme: SignatureScheme,
  secrets: readonly string[],
  delivery: Delivery,
): Problem | undefined {
  const { header, given, expected, seconds } = proofs[scheme](delivery);
  if (given.length === 0) {
    const remedy = `Send ${header}, or set the trigger's webhook.signature to the sender's scheme.`;
    return { code: "SIGNATURE_MISSING", cause: `This delivery has no ${scheme} signature.`, remedy };
  }
  const right = secrets.flatMap(expected).map(digest);
  if (!given.map(digest).some((one) => right.some((other) => timingSafeEqual(one, other)))) {
    const remedy = "Give the sender and the trigger the same secret, and let no proxy change the body.";
    return { code: "SIGNATURE_WRONG", cause: "This delivery's signature does not match.", remedy };
  }
  if (seconds === undefined || Math.abs(Date.now() - Number(seconds) * 1000) <= triggerLimits.signatureAgeMs)
    return undefined;
  return {
    code: "SIGNATURE_STALE",
    cause: `This delivery was not signed within ${triggerLimits.signatureAgeMs / 60_000} minutes of this server's time.`,
    remedy: "Sign it afresh with the time in seconds, and check both clocks.",
  };
}
