// Holds Brock's signatures to the senders' own packages. CI runs it beside them, with a server's URL as the argument.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { sign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";

const url = process.argv[2];

async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, `${method} ${path}: ${response.status}`);
  return response.json();
}

const signers = {
  github: async (secret, payload) => ({ "X-Hub-Signature-256": await sign(secret, payload), "X-GitHub-Delivery": "1" }),
  stripe: (secret, payload, at) => ({
    "Stripe-Signature": Stripe.webhooks.generateTestHeaderString({ secret, payload, timestamp: at }),
  }),
  standard: (secret, payload, at) => ({
    "webhook-id": "msg_1",
    "webhook-timestamp": String(at),
    "webhook-signature": new Webhook(secret).sign("msg_1", new Date(at * 1000), payload),
  }),
};

const secret = `whsec_${btoa("the secret of a test hook")}`;
const otherSecret = `whsec_${btoa("the secret of another hook")}`;
const event = { id: "evt_1", type: "order.paid", customer: "Zoë 🛒" };
const payload = JSON.stringify(event, null, 2);
await call("PUT", "topics/events", {});

for (const [sender, headersFor] of Object.entries(signers)) {
  await call("PUT", `hooks/${sender}`, { topic: "events", sender, secret });
  const deliver = async (body, signedWith, ageSeconds = 0) => {
    const headers = await headersFor(signedWith, payload, Math.floor(Date.now() / 1000) - ageSeconds);
    const response = await fetch(`${url}/v1/hooks/${sender}/events`, { method: "POST", headers, body });
    return [sender, response.status, (await response.json()).duplicate];
  };
  assert.deepEqual(await deliver(payload, otherSecret), [sender, 401, undefined]);
  assert.deepEqual(await deliver(`${payload} `, secret), [sender, 401, undefined]);
  if (sender !== "github") assert.deepEqual(await deliver(payload, secret, 600), [sender, 401, undefined]);
  assert.deepEqual(await deliver(payload, secret), [sender, 200, false]);
  assert.deepEqual(await deliver(payload, secret), [sender, 200, true]);
}

const endpoint = createServer().listen(0, "127.0.0.1");
await once(endpoint, "listening");
const push = { url: `http://127.0.0.1:${endpoint.address().port}/in` };
const settings = { topic: "events", paused: true, push };
const first = (await call("PUT", "queues/out", settings)).push.secret;
const second = (await call("PATCH", "queues/out", { push: { rotate_secret: true } })).push.secret;

const offsets = new Set();
endpoint.on("request", async (request, response) => {
  const body = await text(request);
  assert.throws(() => new Webhook(secret).verify(body, request.headers));
  assert.throws(() => new Webhook(first).verify(`${body} `, request.headers));
  for (const inUse of [first, second]) {
    const record = new Webhook(inUse).verify(body, request.headers);
    assert.deepEqual(record.value, event);
    offsets.add(record.offset);
  }
  response.end();
  if (offsets.size === 3) endpoint.emit("done");
});
const done = once(endpoint, "done", { signal: AbortSignal.timeout(60_000) });
await call("PATCH", "queues/out", { paused: false });
await done;
endpoint.close();
endpoint.closeAllConnections();
console.log("3 senders verified, and 3 pushes");
