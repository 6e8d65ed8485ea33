import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { test } from "node:test";
import { Host } from "toolmoat";
import { event, kinds, world } from "./world.mjs";

const inputSchema = { type: "object", properties: { to: { type: "string" } }, additionalProperties: false };

async function hostWith(t, run, lines = "") {
  const policy = (await world(t)).write(
    "app.toml",
    `conversation.vars = ["customer"]\n[tools.app]\nfunctions = true\n${lines}`,
  );
  return Host.load(policy, { functions: [{ name: "send", description: "Sends.", inputSchema, run }] });
}

test("a function gets checked arguments and its caller's context", async (t) => {
  const [local, reports] = [new AsyncLocalStorage(), []];
  const host = await hostWith(t, async ({ to }, context) => {
    context.progress(1, 2, "half");
    const { tenant, conversation, callId } = context;
    return { to, tenant, conversation, callId, customer: context.var("customer"), local: local.getStore() };
  });
  const chat = await (await host.tenant("ann")).conversation("c", { vars: { customer: "ada" } });
  const send = (to) => local.run(to, () => chat.call("send", { to }, { onProgress: (it) => reports.push(it) }));
  for (const [index, { structured, callId }] of (await Promise.all(["0", "1"].map(send))).entries()) {
    const to = String(index);
    assert.deepEqual(structured, { to, tenant: "ann", conversation: "c", callId, customer: "ada", local: to });
  }
  assert.deepEqual(reports, Array(2).fill({ done: 1, total: 2, message: "half" }));
  assert.equal((await chat.call("send", { bcc: "eve" })).failure, "invalid_arguments");
});

test("whatever a function returns or throws ends in a redacted outcome", async (t) => {
  const token = ["ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].join("_");
  const circle = {};
  circle.self = circle;
  const rows = [
    [() => "sent", "ok", /^sent$/],
    [() => {}, "ok", /^$/],
    [() => "😀".slice(0, 1), "ok", /^\ufffd$/],
    [() => Promise.reject(new RangeError(`bad key ${token}`)), "error", /RangeError: bad key (?!ghp_a1)/],
    [() => Promise.reject(undefined), "error", /undefined/],
    [() => circle, "error", /circular/],
    [() => 1n, "error", /BigInt/],
    [() => JSON.parse("[".repeat(200) + "]".repeat(200)), "error", /recursion/],
  ];
  const host = await hostWith(t, ({ to }) => rows[to][0]());
  for (const [index, [, status, text]] of rows.entries()) {
    const outcome = await host.call("send", { to: String(index) });
    assert.equal(outcome.status, status);
    assert.match(outcome.text, text);
  }
});

test("a function's signal aborts at its timeout", async (t) => {
  const [aborted, onAbort] = event();
  const host = await hostWith(t, (_, { signal }) => once(signal, "abort").then(onAbort), 'limits.timeout = "1s"');
  assert.equal((await host.call("send")).limit, "timeout");
  await aborted;
});

test("a held function does not run until it is approved", async (t) => {
  const sent = [];
  const host = await hostWith(t, ({ to }) => sent.push(to), 'calls = [{ name = "send", ask = true }]');
  assert.deepEqual([kinds(await host.call("send", { to: "bo" })), sent], [["approval_pending"], []]);
  await host.approve((await host.approvals())[0].id);
  assert.deepEqual([(await host.call("send", { to: "bo" })).ok, sent], [true, ["bo"]]);
});
