/** The adapter runs in the real SDK, against a scripted model on loopback. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText } from "ai";
import { defineFunction, Host } from "toolmoat";
import { tools } from "toolmoat/ai";
import { z } from "zod";
import { event, PICTURE, serve, world } from "../world.mjs";

/** Speaks the Responses API. It makes each of `calls` in a turn of its own, and then says "Done." */
async function scripted(t, ...calls) {
  const server = await serve(t, (response, body) => {
    const turn = server.requests.length - 1;
    const [name, input] = calls[turn] ?? [];
    const content = [{ type: "output_text", text: "Done.", annotations: [] }];
    const call = { type: "function_call", call_id: `call_${turn}`, name, arguments: JSON.stringify(input) };
    const item = {
      id: `item_${turn}`,
      status: "completed",
      ...(name ? call : { type: "message", role: "assistant", content }),
    };
    const usage = { input_tokens: 1, output_tokens: 1 };
    const reply = { id: `reply_${turn}`, created_at: 1, model: "gpt-4o", output: [item], usage };
    const streams = JSON.parse(body).stream;
    response.setHeader("Content-Type", streams ? "text/event-stream" : "application/json");
    const events = [
      { type: "response.created", response: reply },
      { type: "response.output_item.added", output_index: 0, item },
      ...(name ? [] : [{ type: "response.output_text.delta", item_id: item.id, delta: "Done." }]),
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: reply },
    ];
    response.end(streams ? events.map((it) => `data: ${JSON.stringify(it)}\n\n`).join("") : JSON.stringify(reply));
  });
  const model = createOpenAI({ baseURL: server.url, apiKey: "unused" }).responses("gpt-4o");
  const sent = () => JSON.parse(server.requests.at(-1).body);
  const results = () =>
    sent()
      .input.filter((it) => it.type === "function_call_output")
      .map((it) => it.output);
  return { settings: { model, stopWhen: stepCountIs(10), telemetry: { isEnabled: false } }, sent, results };
}

const messages = [{ role: "user", content: "Go." }];

for (const [name, run] of Object.entries({ generateText, streamText })) {
  test(`${name}: results, denials and images reach the model`, async (t) => {
    const host = await Host.load((await world(t)).policy);
    const reads = ["notes.md", ".env", ".env", 7, "dot.png"].map((path) => ["read_file", { path }]);
    const { settings, sent, results } = await scripted(t, ...reads);
    const result = await run({ ...settings, messages, tools: tools(await host.conversation("c")) });
    assert.equal(await result.text, "Done.");
    const [notes, ...rest] = results();
    assert.equal(notes, "one\ntwo\n");
    assert.ok(rest.slice(0, 2).every((text) => text.includes("denied")) && rest[2].includes("schema"));
    assert.equal(rest[3].at(-1).image_url, `data:image/png;base64,${PICTURE}`);
    assert.doesNotMatch(JSON.stringify(sent()), /canary/);
    assert.doesNotMatch(JSON.stringify((await result.steps).map((step) => step.toolResults)), /"(fix|hints)"/);
  });

  for (const decision of ["approve", "reject", "none"]) {
    test(`${name}: a held effect pauses the run, and the host's decision is ${decision}`, async (t) => {
      const { desk, site, refund } = await world(t);
      const calls = [{ url: `${site.url}/docs` }, refund(25)].map((input) => ["http_request", input]);
      const [{ settings, results }, host, asked] = [await scripted(t, ...calls), await Host.load(desk), new Map()];
      const pausing = () => tools(host, { pause: (request, toolCallId) => asked.set(toolCallId, request) });
      const paused = await run({ ...settings, messages, tools: pausing() });
      const { approvalId, toolCall } = (await paused.content).find(({ type }) => type === "tool-approval-request");
      const request = asked.get(toolCall.toolCallId);
      assert.match(request.prompt, /refunds/);
      const methods = () => site.requests.map(({ method }) => method).join();
      assert.equal(methods(), "GET");

      await host[decision]?.(request.id);
      const content = [{ type: "tool-approval-response", approvalId, approved: decision !== "reject" }];
      const history = [...messages, ...(await paused.responseMessages), { role: "tool", content }];
      assert.equal(await (await run({ ...settings, messages: history, tools: pausing() })).text, "Done.");
      assert.equal(methods(), decision === "approve" ? "GET,POST" : "GET");
      assert.equal(results()[1].includes("denied"), decision !== "approve");
    });
  }
}

test("a call that quotes the id of another request pauses on its own", async (t) => {
  const { desk, site, refund } = await world(t);
  const [host, asked] = [await Host.load(desk), []];
  await host.call("http_request", refund(99999));
  const [{ id }] = await host.approvals();
  await host.httpRequest(`${site.url}/ticket`);
  const mail = { url: `${site.url}/mail`, method: "POST", body: JSON.stringify({ to: `${id}@other.test` }) };
  const { settings } = await scripted(t, ["http_request", mail]);
  await generateText({ ...settings, messages, tools: tools(host, { pause: (request) => asked.push(request) }) });
  assert.match(asked[0].target, /mail/);
  assert.ok(asked[0].reason.includes(id));
  assert.throws(() => tools(host, { conversation: "c" }), { name: "TypeError", message: /conversation/ });
});

test("a held call does not resume with the outcome of a discarded step", async (t) => {
  const { desk, site, refund } = await world(t);
  const answers = [false, undefined];
  const host = await Host.load(desk, { approver: () => answers.shift() });
  const tool = tools(host, { pause: ({ id }) => host.approve(id) }).http_request;
  const [input, step] = [refund(1), { toolCallId: "call_0" }];
  for (const pauses of [false, true]) {
    tool.onInputAvailable({ input, ...step });
    assert.equal(await tool.needsApproval(input, step), pauses);
  }
  assert.deepEqual([(await tool.execute(input, step)).status, site.requests.length], ["ok", 1]);
});

for (const pause of [undefined, () => {}]) {
  test(`the approver is asked, and aborting the run stops the call ${pause ? "with" : "without"} pause`, async (t) => {
    const { desk, site, refund } = await world(t);
    const [[asked, onAsked], [ended, onEnded], controller] = [event(), event(), new AbortController()];
    const audit = (record) => record.event === "call" && onEnded(record);
    const host = await Host.load(desk, { approver: () => new Promise(onAsked), audit });
    const { settings } = await scripted(t, ["http_request", refund(1)]);
    const run = generateText({ ...settings, messages, tools: tools(host, { pause }), abortSignal: controller.signal });
    await asked;
    controller.abort();
    await assert.rejects(run, { name: "AbortError" });
    assert.deepEqual([(await ended).status, site.requests], ["error", []]);
  });
}

test("a function can take its schemas from Zod", async (t) => {
  const double = defineFunction({
    name: "double",
    description: "Doubles an even number.",
    inputSchema: z.strictObject({
      n: z
        .int()
        .refine((n) => n % 2 === 0, "it is odd")
        .default(2),
    }),
    outputSchema: z.object({ n: z.int() }),
    run: ({ n }) => ({ n: 2 * n }),
  });
  const host = await Host.load((await world(t)).write("app.toml", "tools.app.functions = true"), {
    functions: [double],
  });
  assert.deepEqual((await host.call("double")).structured, { n: 4 });
  assert.match((await host.call("double", { n: 3 })).text, /it is odd/);
  assert.equal((await host.call("double", { m: 2 })).failure, "invalid_arguments");
});
