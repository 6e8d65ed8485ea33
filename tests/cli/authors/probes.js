// Tools that use each part of the JavaScript SDK, and the engine's own `fetch`.

import * as z from "zod";
import { commands, context, Image, state, ToolError, tool, workspace } from "./toolmoat-sdk/index.js";

const description = "A probe.";
const text = z.string();

tool({ name: "send", description, input: z.object({ url: text, body: text.optional() }) }, async ({ url, body }) => {
  const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: { "X-Note": "sent" } });
  return `${response.status} ${response.headers.get("Content-Type")} ${await response.text()}`;
});

tool({ name: "run", description, input: z.object({ argv: z.array(text), stdin: text }) }, ({ argv, stdin }) => {
  context.progress(1, 2);
  const { exitCode, stdout } = commands.run(argv, { stdin });
  return `${exitCode} ${stdout}`;
});

tool({ name: "save", description, input: z.object({ path: text, text }) }, ({ path, text }) => {
  workspace.write(path, text);
  return workspace.readText(path);
});

const output = z.object({ id: z.int(), state: text.default("open") });
tool({ name: "ticket", description, input: z.object({}), output }, () => JSON.parse('{ "id": 7, "internal": true }'));

tool({ name: "picture", description, input: z.object({}) }, () => {
  return new Image("image/png", new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]));
});

tool({ name: "fail", description, input: z.object({ planned: z.boolean() }) }, ({ planned }) => {
  throw planned ? new ToolError("try the other door", "conflict") : new Error("a bug");
});

tool({ name: "remember", description, input: z.object({}) }, () => {
  state.set("gone", "soon");
  state.remove("gone");
  // Another write gets in between the first read and its swap.
  state.update("note", (old) => {
    if (old === undefined) state.set("note", "rival");
    return `${old} é`;
  });
  return [state.variable("customer"), state.increment("visits"), state.get("note"), ...state.keys()].join(" ");
});
