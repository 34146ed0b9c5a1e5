import { expect, test } from "vitest";
import { Secrets } from "./secrets.ts";

function knowing(password: string, outer?: Secrets): Secrets {
  const secrets = new Secrets(outer);
  secrets.addPassword(password);
  return secrets;
}

test.each(["plum+kettle%2F%C3%A9%21", "plum%20kettle%2F%C3%A9!", "plum kettle\\/\\u00e9!", "plum kettle/\\u00e9!"])(
  "a secret is hidden where a peer echoes it as %s",
  (echo) => expect(knowing("plum kettle/é!").redactText(`p=${echo};`)).toBe("p=[secret];"),
);

test.each(['plum\\"\\u0026+kettle', "plum\\u0022\\u0026\\u002Bkettle"])(
  "a secret is hidden where Go or .NET writes it as %s",
  (echo) => expect(knowing('plum"&+kettle').redactText(`p=${echo};`)).toBe("p=[secret];"),
);

test.each(['plum"kettle\\9', 'a"b\\'])("the secret %s is hidden in JSON that is text within JSON", (key) => {
  const nested = (value: string): string => JSON.stringify({ body: JSON.stringify({ key: value }) });
  expect(knowing(key).redactText(nested(key))).toBe(nested("[secret]"));
  expect(knowing(key).redactText(JSON.stringify(nested(key)))).toBe(JSON.stringify(nested("[secret]")));
});

test("a PIN is hidden as a number, and no number that only holds its digits", () => {
  expect(knowing("7391").redact({ pin: 7391, n: 173910 })).toEqual({ pin: "[secret]", n: 173910 });
  expect(new Secrets(knowing("73914286")).redact([73914286])).toEqual(["[secret]"]);
});

test("a key is hidden line by line, and where a message cuts it short", () => {
  const pem = knowing("-----BEGIN KEY-----\r\nMIIEvQIBADANBgkqhkiG9w0B\r\n-----END KEY-----");
  expect(pem.redactText("MIIEvQIBADANBgkqhkiG9w0B")).toBe("[secret]");
  const key = `sk_live_${"Zq81mXv02".repeat(8)}`;
  const text = `"${key.slice(0, 60)}...", ${key.slice(0, 20)}… and keys like sk_live_...`;
  expect(knowing(key).redactText(text)).toBe('"[secret]...", [secret]… and keys like sk_live_...');
});

test("one run's password is hidden in the logs that all share, and not in another run", () => {
  const host = new Secrets();
  knowing("transfer", host);
  expect([host.redactLog("got transfer"), new Secrets(host).redactText("transfer")]).toEqual([
    "got [secret]",
    "transfer",
  ]);
});
