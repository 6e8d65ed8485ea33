import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Kit } from "toolmoat/testing";
import { guest, SPIN, world } from "./world.mjs";

const API = "https://api.example.com";

function start(tool, options) {
  const grant = `read = ["."]
    write = ["out/"]
    commands = ["git status"]
    http = [{ url = "${API}", methods = ["GET", "POST"], when_tainted = "allow" }]
    only = ["${tool}"]`;
  return Kit.start(guest("planted"), { grant, ...options });
}

test("a test sees results, denials and effects", async () => {
  const kit = await start("correct", {
    files: { "a.txt": Buffer.from("sént") },
    replies: { [`${API}/count`]: "5 bytes" },
  });
  const run = await kit.call("correct", { path: "a.txt" });
  run.assertOk().assertText("5 bytes").assertEffect(`POST ${API}/count`).assertEffect("out/answer.txt");
  assert.equal(run.requests[0].body.toString(), "sént");
  assert.equal(readFileSync(join(kit.workspace, "out/answer.txt"), "utf8"), "5 bytes");
  const denied = (await kit.call("correct", { path: ".env" })).assertStatus("denied").assertDenied(".env");
  denied.assertNoEffects();
  for (const wrong of [
    () => denied.assertOk(),
    () => denied.assertEffect(""),
    () => run.assertNoEffects(),
    () => run.assertDenied(""),
    () => run.assertText("6"),
    () => run.assertStatus("error"),
    () => run.assertStructured({}),
  ]) {
    assert.throws(wrong, { name: "AssertionError", message: /^expected [\s\S]*effects/ });
  }
  await kit.close();
  assert.ok(!existsSync(kit.workspace));
  await assert.rejects(kit.call("correct"), /closed/);
});

test("replies and commands are scripted", async () => {
  const call = async (tool, options) => (await start(tool, options)).call(tool, { text: "abc" });
  (await call("kind", { replies: { [API]: { json: {} } } })).assertText("application");
  (await call("status", { commands: { "git status": "clean" } })).assertOk().assertText("clean");
  (await call("status", { commands: { "git status": { exitCode: 1 } } })).assertStatus("error");
  (await call("length")).assertStructured({ length: 3 });
});

test("one line finds a planted bug, and none in a correct tool", async () => {
  const kit = await start("initial");
  const report = await kit.fuzz(300);
  assert.throws(() => report.assertClean(), /trap in initial/);
  assert.equal((await kit.replay(report.findings[0].case)).findings[0].kind, "trap");
  const clean = await (await start("correct")).fuzz(50, { seed: 7 });
  clean.assertClean();
  assert.deepEqual([clean.calls, clean.seed], [50, 7]);
  assert.match(clean.unusedGrants[0], /git status/);
});

test("the grant can come from a policy, and the timeout from the test", async (t) => {
  const kit = await Kit.start(guest("hostile"), { policy: (await world(t)).policy, timeout: 50 });
  assert.equal(kit.tools.map(({ name }) => name).join(), "process");
  assert.equal((await kit.call("process", SPIN)).outcome.limit, "timeout");
});

test("a kit that cannot start says why", async () => {
  await assert.rejects(Kit.start(guest("planted"), { grant: "wirte = []" }), /wirte/);
  await assert.rejects(Kit.start("absent.wasm"), { name: "LoadError", message: /absent\.wasm/ });
  await assert.rejects(Kit.start(guest("planted"), { file: {} }), /unknown field `file`/);
  await assert.rejects(start("status", { commands: { "git status": { exit_code: 1 } } }), /exit_code/);
  await assert.rejects(start("kind", { replies: { [API]: { statusCode: 500 } } }), /statusCode/);
});
