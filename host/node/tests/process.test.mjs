/** The package as part of a process: loading it, the event loop, exiting, workers, and the command. */

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import * as toolmoat from "toolmoat";
import { node, SPIN, serve, world } from "./world.mjs";

const require = createRequire(import.meta.url);
const command = join(process.cwd(), "node_modules/.bin/toolmoat");

test("import and require give the same package, with no framework installed", () => {
  const required = require("toolmoat");
  const imported = { ...toolmoat };
  for (const name of Object.keys(required)) assert.equal(imported[name], required[name], name);
  assert.equal(toolmoat.version, require("toolmoat/package.json").version);
  assert.ok(!existsSync("node_modules/ai"));
});

test("the process waits for a call, and ends when the host is idle", async (t) => {
  const { policy, put, dir } = await world(t);
  put("tmp/mine", "");
  const program = `(async () => {
    globalThis.host = await require("toolmoat").Host.load(process.env.POLICY, { audit() {}, approver: () => true });
    globalThis.kit = await require("toolmoat/testing").Kit.start("builtin:files");
    await host.runCommand(["cat", "notes.md"]);
    host.call("process", { ops: [{ op: "sleep", ms: 200 }] }).then((outcome) => console.log(outcome.status));
  })()`;
  assert.equal((await node(program, { POLICY: policy, TMPDIR: join(dir, "tmp") })).stdout, "ok\n");
  assert.deepEqual(
    readdirSync(join(dir, "tmp")).filter((name) => name.startsWith("toolmoat-kit")),
    [],
  );
});

test("the event loop turns while a host loads", async (t) => {
  // Loading waits for a secret, which only a later turn of the loop can give.
  const { write } = await world(t);
  const policy = write("secret.toml", 'secrets.desk = { env = "TOOLMOAT_TEST_UNSET" }');
  const secrets = () => new Promise((resolve) => setTimeout(resolve, 1, "from a timer"));
  assert.deepEqual((await toolmoat.Host.load(policy, { secrets })).tools, []);
});

test("a worker can hold a host, and be ended in the middle of a call", async (t) => {
  const { policy } = await world(t);
  const program = `
    const { parentPort, workerData } = require("node:worker_threads");
    const onProgress = () => parentPort.postMessage("running");
    const ops = [{ op: "progress", times: 1 }, { op: "sleep", ms: 100 }, { op: "progress", times: 2 }];
    require("toolmoat").Host.load(workerData).then((host) => host.call("process", { ops }, { onProgress }));`;
  const worker = new Worker(program, { eval: true, workerData: policy });
  await once(worker, "message");
  await worker.terminate();
  const host = await toolmoat.Host.load(policy);
  assert.ok((await host.call("process", { ops: [{ op: "sleep", ms: 300 }] })).ok);
});

test("a call's span is exported by the exit, if that was asked for", async (t) => {
  const [{ policy }, trace] = [await world(t), "4bf92f3577b34da6a3ce929d0e0e4736"];
  for (const traces of [true, false]) {
    const collector = await serve(t, (response) => response.end());
    const program = `require("toolmoat").Host.load(process.env.POLICY, { traces: ${traces} })
      .then((host) => host.readFile("notes.md", { traceparent: "00-${trace}-00f067aa0ba902b7-01" }))`;
    await node(program, { POLICY: policy, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url });
    const sent = Buffer.concat(collector.requests.map(({ body }) => body));
    assert.equal(sent.includes(trace, "hex") && sent.includes("execute_tool read_file"), traces);
    assert.ok(!sent.includes("notes.md"));
  }
});

test("the package ships the command line", async (t) => {
  const { policy } = await world(t);
  const run = (...words) => spawnSync(command, ["call", "--policy", policy, ...words], { encoding: "utf8" });
  assert.match(run("run_command", 'argv=["cat","notes.md"]').stdout, /one\ntwo/);
  assert.equal(run("read_file", "path=.env").status, 3);
});

test("the command serves over stdio, and a signal ends it in order", async (t) => {
  const { policy, log } = await world(t);
  const server = spawn(command, ["serve", "--policy", policy, "--drain", "0s"], { stdio: ["pipe", "pipe", "ignore"] });
  t.after(() => server.kill("SIGKILL"));
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "test", version: "1" };
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
  await lines.next();
  send({ method: "notifications/initialized" });
  const ops = [{ op: "progress", times: 1 }, ...SPIN.ops];
  send({ id: 2, method: "tools/call", params: { name: "process", arguments: { ops }, _meta: { progressToken: 1 } } });
  assert.match((await lines.next()).value, /progress/);
  server.kill("SIGTERM");
  assert.deepEqual(await once(server, "exit"), [0, null]);
  assert.deepEqual([log().at(-1).tool, log().at(-1).status], ["process", "error"]);
});
