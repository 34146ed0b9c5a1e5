// A stand-in for Stripe that holds each request to Stripe's own document. It shares no code with hostproof's adapter:
// Express reads the form, and Ajv checks it against the schema as published.
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Ajv } from "ajv";
import express from "express";
import { documentOf } from "./documents.mjs";
import { serve } from "./project.mjs";

const form = "application/x-www-form-urlencoded";

export async function stripeMock(secret) {
  const { paths } = JSON.parse(readFileSync(documentOf("stripe"), "utf8"));
  const ajv = new Ajv({ strict: false, validateFormats: false, coerceTypes: true });
  const [requests, made, byKey, events] = [[], [], new Map(), new EventEmitter()];

  function faultOf(request) {
    const schema = paths[request.path]?.[request.method.toLowerCase()]?.requestBody.content[form]?.schema;
    if (!schema || !request.is(form)) return "The document has no such operation, or not for this media type.";
    return ajv.validate(schema, structuredClone(request.body)) ? undefined : ajv.errorsText();
  }

  const app = express().use(express.urlencoded({ extended: true }), (request, response) => {
    if (request.get("authorization") !== `Bearer ${secret}`) return response.status(401).json({});
    const message = faultOf(request);
    if (message) return response.status(400).json({ error: { message } });
    const [key, fields] = [request.get("idempotency-key"), request.body];
    requests.push({ path: request.path, key, fields });
    const earlier = byKey.get(key);
    if (earlier && JSON.stringify(earlier.fields) === JSON.stringify(fields)) return response.json(earlier.reply);
    if (earlier) return response.status(400).json({ error: { type: "idempotency_error" } });
    const object = request.path === "/v1/customers" ? "customer" : "payment_intent";
    const reply = { id: `${object}_${made.length + 1}`, object, created: 1, livemode: false };
    made.push({ ...reply, fields });
    if (key) byKey.set(key, { fields, reply });
    // A listener stands for a crash: the money has moved, and the reply never goes out.
    if (!events.emit(object)) response.json(reply);
  });
  return { url: await serve(createServer(app)), requests, made, events };
}
