// A real job, as a new user would do it: a customer and a payment through Stripe's document, killed in mid-payment.
import assert from "node:assert/strict";
import { once } from "node:events";
import { documentOf } from "./documents.mjs";
import { project } from "./project.mjs";
import { stripeMock } from "./stripe-mock.mjs";

const plan = `
steps:
  customer:
    call: stripe/PostCustomers
    with:
      body:
        name: Zoë & Co
        address: { line1: 1 Main St, postal_code: "01234" }
        preferred_locales: [de, en]
        invoice_settings: { custom_fields: [{ name: VAT, value: DE1 }] }
  pay:
    call: stripe/PostPaymentIntents
    with:
      body:
        amount: 4200
        currency: eur
        customer: "\${{ steps.customer.output.id }}"
        payment_method_types: [card]
        shipping: { name: Zoë, address: { city: Köln } }
        metadata: { order: "1234567890123456789" }
output: "\${{ steps.pay.output.id }}"
`;

export async function payOnce() {
  const secret = "sk_test_0123456789";
  const stripe = await stripeMock(secret);
  const headers = { authorization: `Bearer ${secret}` };
  const unbracketed = new URLSearchParams({ amount: "1", currency: "eur", payment_method_types: "card" });
  const control = await fetch(`${stripe.url}/v1/payment_intents`, { method: "POST", headers, body: unbracketed });
  assert.equal(control.status, 400, "The mock must refuse a list with no brackets.");

  const user = project('capabilities:\n  "stripe/Post*": { idempotencyHeader: Idempotency-Key }\n');
  user.write("pay.yaml", plan);
  await user.run(["registry", "add", "stripe", stripe.url, "--openapi", documentOf("stripe")]);
  await user.run(["credentials", "set", "stripe"], secret);

  const first = user.start(["run", "--plan", "pay.yaml"]);
  const early = await Promise.race([once(stripe.events, "payment_intent").then(() => undefined), first.done]);
  assert.equal(early, undefined, "The run ended before it paid.");
  first.child.kill("SIGKILL");
  await first.done;

  const [{ run }] = JSON.parse((await user.run(["runs", "--json"])).out).runs;
  const { status, output } = JSON.parse((await user.run(["resume", run, "--json"])).out);
  const [customer, payment, ...more] = stripe.made;
  assert.deepEqual([status, output, more], ["completed", payment.id, []]);
  assert.deepEqual(customer.fields.invoice_settings, { custom_fields: [{ name: "VAT", value: "DE1" }] });
  assert.deepEqual([payment.fields.customer, payment.fields.shipping.address.city], [customer.id, "Köln"]);
  const sent = stripe.requests.filter(({ path }) => path === "/v1/payment_intents");
  console.log(`Killed in mid-payment and resumed: ${sent.length} requests, under one key, made 1 payment.`);
}
