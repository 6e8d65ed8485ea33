import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { CallError, Denied, Host, LimitExceeded, LoadError, Policy } from "toolmoat";
import { event, PICTURE, SPIN, world } from "./world.mjs";

test("the three tools work by name", async (t) => {
  const { policy, site } = await world(t);
  const host = await Host.load(pathToFileURL(policy));
  assert.equal(await host.readFile("notes.md"), "one\ntwo\n");
  assert.equal(await host.readFile("notes.md", { offset: 2 }), "two\n");
  assert.equal((await host.runCommand(["cat"], { stdin: "fed" })).stdout, "fed");
  assert.equal((await host.httpRequest(site.url)).body, "hello");
  const body = Buffer.from([0, 255, 254]);
  assert.deepEqual((await host.httpRequest(site.url, { method: "POST", body })).body, body);
  await assert.rejects(host.runCommand("cat notes.md"), /list of words/);
});

test("a command inside Node is confined", async (t) => {
  const { policy, put } = await world(t);
  const host = await Host.load(policy);
  assert.equal((await host.runCommand(["cat", "notes.md"])).stdout, "one\ntwo\n");
  for (const path of [".env", put("outside.txt", "canary")]) {
    assert.doesNotMatch((await host.call("run_command", { argv: ["cat", path] })).text, /canary/);
  }
});

test("each way to fail has its own error", async (t) => {
  const { policy, site } = await world(t);
  const host = await Host.load(policy);
  const denied = (capability) => (error) =>
    error instanceof Denied && error.outcome.denials[0].capability === capability;
  await assert.rejects(host.readFile(".env"), denied("workspace"));
  await assert.rejects(host.runCommand(["ls"]), denied("command"));
  await assert.rejects(host.httpRequest(site.url, { method: "DELETE" }), denied("http"));
  assert.deepEqual(site.requests, []);
  await assert.rejects(host.readFile("absent"), (error) => error.constructor === CallError);
  const spent = await host.call("process", { ops: [{ op: "allocate", mib: 300 }] });
  assert.equal(spent.limit, "memory");
  assert.throws(() => spent.orThrow(), LimitExceeded);
  const misspelt = Policy.fromToml('version = 1\n[tools.a]\ncomponent = "builtin:files"\nwirte = []');
  await assert.rejects(misspelt, (error) => error instanceof LoadError && error.kind === "policy");
});

test("a mistake in the options is refused by name", async (t) => {
  const { policy, site } = await world(t);
  const host = await Host.load(policy);
  const send = { name: "send", description: "Sends.", inputSchema: { type: "object" }, run() {} };
  for (const [attempt, message] of [
    [() => Host.load(policy, { aprover: () => true }), /aprover/],
    [() => Host.load(policy, { approver: true }), /approver/],
    [() => Host.load(policy, { store: new Map() }), /compareAndSwap/],
    [() => Host.load(policy, { running: -1 }), /-1/],
    [() => Host.load(policy, { functions: [() => {}] }), /inputSchema/],
    [() => host.tenant("ann", { workSpace: "ann" }), /workSpace/],
    [() => host.tenant("ann", { secrets: { desk: undefined } }), /expected a string/],
    [() => host.tenant("ann", { secrets: Promise.resolve({ desk: "own" }) }), /`secrets` must be a plain object/],
    [() => host.tenant("ann", { workspace: null }), /a path must be/],
    [async () => host.tenant("ann", await Policy.readOnly()), /plain object/],
    [() => host.conversation("c", Promise.resolve({})), /plain object/],
    [() => Host.load(policy, () => true), /plain object/],
    [() => Host.load(policy, { functions: [{ ...send, needsApproval: true }] }), /needsApproval/],
    [() => host.call("read_file", { path: "notes.md" }, { conversation: "c" }), /conversation/],
    [() => host.call("read_file", { path: "notes.md" }, { onProgress: true }), /onProgress/],
    [() => host.readFile("notes.md", AbortSignal.abort()), /plain object/],
    [() => host.runCommand(["cat"], { timeout: 1 }), /timeout/],
    [() => host.httpRequest(site.url, { metod: "POST" }), /metod/],
    [() => host.httpRequest(site.url, { headers: new Headers({ "If-Match": "1" }) }), /headers/],
    [() => host.tenant(undefined), /id/],
    [() => host.conversation("\ud800"), /./],
  ]) {
    await assert.rejects(attempt, { name: "TypeError", message });
  }
});

test("whatever a model writes ends in an outcome", async (t) => {
  const host = await Host.load((await world(t)).policy);
  assert.ok((await host.call("read_file", '{"path": "notes.md"}')).ok);
  for (const text of ['{"path": ', "", "[".repeat(100_000), '{"path": "\\ud800"}']) {
    assert.equal((await host.call("read_file", text)).failure, "invalid_arguments");
  }
  assert.equal((await host.call("\ud800")).failure, "unknown_tool");
});

test("a guest's trap costs one call, and Node's own WebAssembly still traps", async (t) => {
  const host = await Host.load((await world(t)).policy);
  for (const op of [{ op: "recurse" }, { op: "panic", message: "no" }]) {
    assert.equal((await host.call("process", { ops: [op] })).failure, "crashed");
  }
  // A module whose start function loads from a memory of no pages.
  const module = "0061736d010000000104016000000302010005030100000801000a0a01080041002802001a0b";
  await assert.rejects(WebAssembly.instantiate(Buffer.from(module, "hex")), /out of bounds/);
  assert.equal(await host.readFile("notes.md"), "one\ntwo\n");
});

test("definitions and outcomes come in the shapes that model APIs take", async (t) => {
  const host = await Host.load((await world(t)).policy);
  const tool = host.tools.find(({ name }) => name === "read_file");
  assert.ok(tool.readOnly && tool.strictInputSchema.required.includes("offset"));
  assert.deepEqual(tool.toOpenAI().function.parameters.required, ["path"]);
  assert.ok(tool.toOpenAIResponses().strict);
  assert.deepEqual(tool.toAnthropic().input_schema, tool.inputSchema);
  const read = (path) => host.call("read_file", { path });
  const [text, image, denied] = await Promise.all(["notes.md", "dot.png", ".env"].map(read));
  assert.deepEqual(text.toOpenAI("a"), { role: "tool", tool_call_id: "a", content: "one\ntwo\n" });
  assert.equal(image.toOpenAIResponses("a").output.at(-1).image_url, `data:image/png;base64,${PICTURE}`);
  assert.deepEqual([text.toAnthropic("a").is_error, denied.toAnthropic("a").is_error], [false, true]);
});

test("tenants have their own workspace, secrets and name in the log", async (t) => {
  const { dir, site, put } = await world(t);
  const text = `version = 1
    secrets.desk = { env = "TOOLMOAT_TEST_UNSET" }
    tools.files = { component = "builtin:files", read = ["."] }
    tools.http = { component = "builtin:http", http = [{ url = "${site.url}", headers.X-Key = "\${desk}" }] }`;
  const records = [];
  const options = { audit: (record) => records.push(record), secrets: async (tenant, name) => `${name} of ${tenant}` };
  const host = await Host.load(await Policy.fromToml(text, dir), options);
  for (const [name, secrets] of Object.entries({ ann: undefined, bob: { desk: "bob's own" } })) {
    put(`${name}/who`, name);
    const tenant = await host.tenant(name, { workspace: join(dir, name), secrets });
    assert.equal(await tenant.readFile("who"), name);
    await tenant.httpRequest(site.url);
  }
  assert.equal(site.requests.map(({ headers }) => headers["x-key"]).join(), "desk of ann,bob's own");
  assert.equal(records.flatMap((it) => (it.event === "call" ? it.tenant : [])).join(), "ann,ann,bob,bob");
  const wider = await Policy.fromToml(text.replace("read =", "write ="), dir);
  await assert.rejects(host.tenant("eve", { policy: wider }), { kind: "ceiling" });
  const secrets = () => Promise.reject(new Error("the vault is sealed"));
  await assert.rejects(Host.load(wider, { secrets }), { kind: "secret", message: /sealed/ });
});

test("a sink is awaited before the effect, alone or beside the file", async (t) => {
  const { dir, policy, site, log } = await world(t);
  const seen = [];
  const audit = async ({ event }) => {
    await new Promise((resolve) => setTimeout(resolve, 10));
    seen.push(`${event} ${site.requests.length}`);
  };
  await (await Host.load(policy, { audit })).httpRequest(site.url);
  assert.deepEqual(seen.slice(-2), ["effect 0", "call 1"]);
  assert.ok(!existsSync(join(dir, "audit.jsonl")));
  await (await Host.load(policy, { audit, keepAuditFile: true })).httpRequest(site.url);
  assert.deepEqual([log().at(-1).event, seen.at(-1)], ["call", "call 2"]);
});

test("a sink that throws anything stops the call and nothing else", async (t) => {
  const { policy, site } = await world(t);
  for (const audit of [() => null.x, () => Promise.reject(Object.create(null)), () => Promise.reject("\ud800")]) {
    const outcome = await (await Host.load(policy, { audit })).call("http_request", { url: site.url });
    assert.equal(outcome.failure, "audit_failed");
  }
  assert.deepEqual(site.requests, []);
});

test("a signal stops a call, which is logged before it rejects", async (t) => {
  const { policy, log } = await world(t);
  const host = await Host.load(policy);
  const [controller, reason] = [new AbortController(), new Error("enough")];
  const [started, onProgress] = event();
  const ops = [{ op: "progress", times: 1 }, ...SPIN.ops];
  const spinning = host.call("process", { ops }, { signal: controller.signal, onProgress });
  assert.deepEqual(await started, { done: 1, total: 1, message: "working" });
  assert.equal(await host.readFile("notes.md"), "one\ntwo\n");
  controller.abort(reason);
  await assert.rejects(spinning, reason);
  await assert.rejects(host.readFile("notes.md", { signal: controller.signal }), reason);
  assert.equal(
    log()
      .flatMap((it) => (it.event === "call" ? `${it.tool} ${it.status}` : []))
      .join(),
    "read_file ok,process error",
  );
  await assert.rejects(host.call("process", { ops }, { onProgress: () => Promise.reject(reason) }), reason);
});

test("a reload gives a new host, and closing one leaves what was made from it", async (t) => {
  const { policy, write } = await world(t);
  const host = await Host.load(policy);
  const narrower = await host.reload(
    write("narrow.toml", 'tools.a = { component = "builtin:files", read = ["customers"] }'),
  );
  const tenant = await host.tenant("ann");
  await host.close();
  await assert.rejects(host.readFile("notes.md"), /closed/);
  await assert.rejects(narrower.readFile("notes.md"), Denied);
  assert.equal(await tenant.readFile("notes.md"), "one\ntwo\n");
});
