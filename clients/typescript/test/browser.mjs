// Runs the built SDK in Chromium, on a page of another origin than the server. The argument is the brock binary.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

const page = `<script type="module">
  import { Client } from "/index.js";
  const report = (text) => fetch("/result?" + encodeURIComponent(text));
  try {
    const client = new Client({ url: location.hash.slice(1), retryForMs: 10000 });
    await client.createTopic("orders");
    const producer = client.producer("orders");
    await producer.send({ value: 2n ** 53n + 1n });
    await producer.close();
    let read;
    for await (read of client.consumer("billing", { topics: ["orders"] })) break;
    report(read.value + " " + (await client.getTopic("missing").catch((error) => error.code)));
  } catch (error) {
    report(error);
  }
</script>`;

const dist = new URL("../dist/", import.meta.url);
const files = new Map(readdirSync(dist).map((name) => [`/${name}`, readFileSync(new URL(name, dist))]));
const site = createServer(({ url }, response) => {
  if (url.startsWith("/result?")) site.emit("result", decodeURIComponent(url.slice("/result?".length)));
  response.setHeader("Content-Type", files.has(url) ? "text/javascript" : "text/html").end(files.get(url) ?? page);
}).listen(0, "127.0.0.1");
await once(site, "listening");
const origin = `http://127.0.0.1:${site.address().port}`;

const dir = mkdtempSync(join(tmpdir(), "brock-browser-"));
const signal = AbortSignal.timeout(120_000);
const children = [];
function start(command, args) {
  const child = spawn(command, args, { stdio: ["ignore", "ignore", "pipe"] });
  children.push([child, once(child, "exit")]);
  return child.stderr.setEncoding("utf8").resume();
}

try {
  const log = start(process.argv[2], [
    "serve",
    "--listen",
    "127.0.0.1:0",
    "--data-dir",
    join(dir, "data"),
    "--cors-origin",
    origin,
  ]);
  let url;
  while (!url) url = /http:\/\/127\.0\.0\.1:\d+/.exec((await once(log, "data", { signal }))[0])?.[0];
  const flags = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  if (process.getuid?.() === 0) flags.push("--no-sandbox");
  start(process.env.CHROMIUM ?? "chromium", [...flags, `--user-data-dir=${join(dir, "profile")}`, `${origin}/#${url}`]);
  assert.deepEqual(await once(site, "result", { signal }), ["9007199254740993 topic_not_found"]);
} finally {
  for (const [child, exited] of children.reverse()) {
    child.kill();
    await exited;
  }
  site.close().closeAllConnections();
  rmSync(dir, { recursive: true, maxRetries: 10 });
}
