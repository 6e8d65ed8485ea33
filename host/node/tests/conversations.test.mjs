import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { Denied, Host } from "toolmoat";
import { event, kinds, world } from "./world.mjs";

const vars = { customer: "ada" };

async function taint(host, site) {
  const conversation = await host.conversation("c", { vars });
  await conversation.httpRequest(`${site.url}/ticket`);
  assert.equal(await conversation.readFile("customers/ada/record"), "ada's street");
  return conversation;
}

class Store {
  values = new Map();
  get = async (key) => this.values.get(key);
  keys = async (prefix) => [...this.values.keys()].filter((key) => key.startsWith(prefix) && this.values.get(key));

  async compareAndSwap(key, old, next) {
    if (this.broken) throw new Error("the store is down");
    return (this.values.get(key) ?? null) === old && Boolean(this.values.set(key, next));
  }
}

test("variables and labels stay with their conversation and tenant until it ends", async (t) => {
  const { desk, site } = await world(t);
  const [host, docs] = [await Host.load(desk), { url: `${site.url}/docs` }];
  const ann = await host.tenant("ann");
  const tainted = await taint(ann, site);
  await assert.rejects(tainted.readFile("customers/bo/record"), Denied);
  await assert.rejects(ann.conversation("c", { vars: { customer: "bo" } }), { kind: "conversation" });
  assert.deepEqual(kinds(await tainted.call("http_request", docs)), ["approval_pending"]);
  const [stored] = await ann.conversations();
  assert.deepEqual(
    [stored.name, stored.tenant, stored.vars, stored.labels],
    ["c", "ann", vars, ["untrusted", "sensitive"]],
  );
  assert.ok((await (await host.conversation("c")).call("http_request", docs)).ok);
  assert.ok(await ann.endConversation("c"));
  assert.ok((await (await ann.conversation("c")).call("http_request", docs)).ok);
});

test("an address that the user typed is a destination", async (t) => {
  const { desk, site } = await world(t);
  const chat = await (await Host.load(desk)).conversation("c", { userText: "Send it to cy@other.test \ud83d" });
  await chat.httpRequest(`${site.url}/ticket`);
  const mail = (to) =>
    chat.call("http_request", { url: `${site.url}/mail`, method: "POST", body: JSON.stringify({ to }) });
  assert.deepEqual([(await mail("cy@other.test")).ok, (await mail("eve@other.test")).ok], [true, false]);
});

for (const [style, wrap] of Object.entries({ "a plain": (it) => it, "an async": async (it) => it })) {
  test(`${style} approver sees the effect and decides`, async (t) => {
    const { desk, site, refund } = await world(t);
    const [asked, answers, outcomes] = [[], [false, true, undefined], []];
    const approver = (request) => wrap(answers[asked.push(request) - 1]);
    const host = await Host.load(desk, { approver: () => false });
    const chat = await host.conversation("c", { approver });
    for (const amount of [99999, 25, 30]) outcomes.push(await chat.call("http_request", refund(amount)));
    assert.deepEqual(outcomes.map(kinds), [["approval_rejected"], [], ["approval_pending"]]);
    assert.equal(site.requests.map(({ body }) => body).join(), "25");
    assert.deepEqual([asked[0].conversation, asked[0].callId], ["c", outcomes[0].callId]);
    assert.match(asked[0].prompt, /refunds[\s\S]*99999/);
    assert.equal((await host.approvals()).map(({ id }) => id).join(), asked[2].id);
    assert.deepEqual(kinds(await host.call("http_request", refund(1))), ["approval_rejected"]);
  });
}

test("a faulty approver approves nothing, and its call rejects", async (t) => {
  const { desk, site, refund } = await world(t);
  for (const [approver, error] of [
    [() => "no", /true, false or nothing/],
    [() => JSON.parse("{"), SyntaxError],
    [() => Promise.reject(new RangeError()), RangeError],
  ]) {
    await assert.rejects((await Host.load(desk, { approver })).call("http_request", refund(1)), error);
  }
  assert.deepEqual(site.requests, []);
});

test("cancelling a call tells its approver, whose late answer counts for nothing", async (t) => {
  const { desk, site, refund } = await world(t);
  const [[asked, onAsked], controller] = [event(), new AbortController()];
  const approver = (_, { signal }) => {
    const answer = once(signal, "abort").then(() => true);
    onAsked({ answer });
    return answer;
  };
  const host = await Host.load(desk, { approver });
  const call = host.call("http_request", refund(1), { signal: controller.signal });
  const { answer } = await asked;
  controller.abort();
  await assert.rejects(call, { name: "AbortError" });
  await answer;
  await host.httpRequest(`${site.url}/docs`);
  assert.equal(site.requests.map(({ method }) => method).join(), "GET");
});

test("a stored approval passes its effect once", async (t) => {
  const { desk, refund } = await world(t);
  const host = await Host.load(desk, { audit: async () => {} });
  for (const [decide, amount] of Object.entries({ approve: 25, reject: 99999 })) {
    await host.call("http_request", refund(amount));
    await host[decide]((await host.approvals())[0].id);
  }
  const passed = [];
  for (const amount of [99999, 25, 25]) passed.push((await host.call("http_request", refund(amount))).ok);
  assert.deepEqual(passed, [false, true, false]);
  await assert.rejects(host.approve("absent"), { kind: "conversation" });
});

test("replicas share the embedder's store", async (t) => {
  const [{ desk, site }, store] = [await world(t), new Store()];
  const [one, two] = await Promise.all([1, 2].map(() => Host.load(desk, { store })));
  await taint(one, site);
  const [again, docs] = [await two.conversation("c", { vars }), { url: `${site.url}/docs` }];
  assert.deepEqual(kinds(await again.call("http_request", docs)), ["approval_pending"]);
  await one.approve((await one.approvals())[0].id);
  assert.ok((await again.call("http_request", docs)).ok);
  assert.deepEqual(await (await Host.load(desk)).conversations(), []);
});

test("a read fails if its label cannot be stored", async (t) => {
  const [{ desk }, store] = [await world(t), new Store()];
  const chat = await (await Host.load(desk, { store })).conversation("c", { vars });
  store.broken = true;
  await assert.rejects(chat.readFile("customers/ada/record"), (error) => !error.message.includes("street"));
  store.broken = false;
  assert.equal(await chat.readFile("customers/ada/record"), "ada's street");
});

test("replicas share a Redis, and fail closed without it", async (t) => {
  const { dir, desk, site, refund } = await world(t);
  const free = createServer().listen(0, "127.0.0.1");
  await once(free, "listening");
  const { port } = free.address();
  await once(free.close(), "close");
  const words = ["--bind", "127.0.0.1", "--port", String(port), "--save", ""];
  // One program serves or checks, by the name that it is run under.
  const redis = spawn("redis-check-rdb", words, { argv0: "redis-server", cwd: dir });
  t.after(() => redis.kill("SIGKILL"));
  for await (const line of createInterface(redis.stdout)) if (line.includes("Ready to accept")) break;

  const [one, two] = await Promise.all([1, 2].map(() => Host.load(desk, { store: `redis://127.0.0.1:${port}` })));
  const passes = async (host) => (await host.call("http_request", refund(1))).ok;
  await passes(one);
  assert.deepEqual(await (await Host.load(desk)).approvals(), []);
  await two.approve((await two.approvals())[0].id);
  assert.deepEqual([await passes(two), await passes(one)], [true, false]);
  redis.kill("SIGKILL");
  await once(redis, "exit");
  assert.ok(!(await one.call("http_request", { url: `${site.url}/ticket` })).ok);
  await assert.rejects(Host.load(desk, { store: "" }), { kind: "conversation" });
});
