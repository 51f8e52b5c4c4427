// Starts real Brock processes on loopback, each with a data directory of its own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const binary = process.env.BROCK_BINARY ?? join(import.meta.dirname, "../../../../bin/brock");
const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(BROCK|OTEL)_/.test(name)));

async function freeAddresses(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const addresses = servers.map((server) => `127.0.0.1:${server.address().port}`);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return addresses;
}

/** Retries a check until it stops throwing. */
export async function eventually(check) {
  const deadline = Date.now() + 60_000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}

async function startNode(t, address, args, env) {
  const dir = await mkdtemp(join(tmpdir(), "brock-console-"));
  const url = `http://${address}`;
  let child;
  const node = {
    url,
    async start() {
      let log = "";
      child = spawn(binary, ["serve", "--listen", address, "--data-dir", dir, ...args], {
        env: { ...inherited, ...env },
        stdio: ["ignore", "ignore", "pipe"],
      });
      child.stderr.on("data", (text) => {
        log += text;
      });
      await once(child, "spawn");
      await eventually(async () => child.exitCode !== null || assert.ok((await fetch(`${url}/readyz`)).ok, log));
      assert.equal(child.exitCode, null, log);
    },
    async kill() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    signal: (name) => child.kill(name),
    async text(method, path, body) {
      const response = await fetch(`${url}/v1/${path}`, {
        method,
        body: typeof body === "object" ? JSON.stringify(body) : body,
        headers: {
          "Content-Type": "application/json",
          ...(env.BROCK_ADMIN_TOKEN && { Authorization: `Bearer ${env.BROCK_ADMIN_TOKEN}` }),
        },
      });
      const text = await response.text();
      assert.ok(response.ok, `${method} ${path}: ${text}`);
      return text;
    },
    call: async (method, path, body) => JSON.parse((await node.text(method, path, body)) || "null"),
    produce: (topic, count, record) =>
      node.call("POST", `topics/${topic}/records`, { records: Array.from({ length: count }, (_, i) => record(i)) }),
  };
  t.after(async () => {
    await node.kill();
    await rm(dir, { recursive: true });
  });
  await node.start();
  return node;
}

export async function startBrock(t, env = {}, args = []) {
  const [address] = await freeAddresses(1);
  return startNode(t, address, args, env);
}

export const adminToken = "an-admin-token-for-the-console-tests";

export const startWithTokens = (t) => startBrock(t, { BROCK_ADMIN_TOKEN: adminToken });

export async function startWithTopic(t, settings) {
  const brock = await startBrock(t);
  await brock.call("PUT", "topics/orders", settings);
  return brock;
}

/** Its `kcat` starts that Kafka client with these arguments, until the test ends. */
export async function startWithKafka(t, env = {}) {
  const [address, kafka] = await freeAddresses(2);
  const brock = await startNode(t, address, ["--kafka-listen", kafka], env);
  const kcat = (...args) => {
    const child = spawn("kcat", ["-b", kafka, ...args], { stdio: ["pipe", "ignore", "ignore"] });
    t.after(() => child.kill("SIGKILL"));
    return child;
  };
  return { ...brock, kcat };
}

/** Text that would load an image and run a script, if a page took it for markup. */
export const markup = "<img src=x onerror=alert(1)>";

/** Makes dead letters of a queue's next records, and waits until they are written. */
export async function failJobs(brock, queue, limit, error) {
  const { dead } = await brock.call("GET", `queues/${queue}`);
  for (let left = limit; left > 0; ) {
    const { records } = await brock.call("POST", `queues/${queue}/receive`, { limit: left, wait: "30s" });
    await brock.call("POST", `queues/${queue}/nack`, {
      receipts: records.map((job) => job.receipt),
      dead: true,
      error,
    });
    left -= records.length;
  }
  await eventually(async () => assert.equal((await brock.call("GET", `queues/${queue}`)).dead, dead + limit));
}

export async function startCluster(t) {
  const addresses = await freeAddresses(6);
  const peers = addresses.slice(3);
  const env = { BROCK_CLUSTER_SECRET: "a-secret-for-the-console-tests-only" };
  return Promise.all(
    peers.map((peer, i) => startNode(t, addresses[i], ["--peer-listen", peer, "--peers", peers.join()], env)),
  );
}
