import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Writes files into a folder that goes when the current test ends, and gives the path of the first. */
export function writeFiles(files: Record<string, string | Buffer>): string {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return join(folder, Object.keys(files)[0] ?? "");
}

export interface Identity {
  pem: { cert: string; key: string };
  files: { cert: string; key: string };
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const { length } = Buffer.concat(parts);
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), ...parts]);
}
const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const hex = (text: string): Buffer => Buffer.from(text, "hex");

/** A new self-signed certificate for 127.0.0.1 and `host`. Node cannot make one, and the tests need only Node. */
export function identity(commonName: string, host = "localhost"): Identity {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = sequence(hex("06082a8648ce3d040302"));
  const name = sequence(der(0x31, sequence(hex("0603550403"), der(0x0c, Buffer.from(commonName)))));
  const validity = sequence(der(0x17, Buffer.from("200101000000Z")), der(0x18, Buffer.from("21200101000000Z")));
  const addresses = sequence(der(0x87, hex("7f000001")), der(0x82, Buffer.from(host)));
  const extensions = der(0xa3, sequence(sequence(hex("0603551d11"), der(0x04, addresses))));
  const [version3, serial] = [hex("a003020102"), hex("020101")];
  const subjectKey = publicKey.export({ type: "spki", format: "der" });
  const body = sequence(version3, serial, ecdsaWithSha256, name, validity, name, subjectKey, extensions);
  const whole = sequence(body, ecdsaWithSha256, der(0x03, hex("00"), sign("sha256", body, privateKey)));
  const cert = new X509Certificate(whole).toString();
  const key = String(privateKey.export({ type: "pkcs8", format: "pem" }));
  return { pem: { cert, key }, files: { cert: writeFiles({ "cert.pem": cert }), key: writeFiles({ "key.pem": key }) } };
}
