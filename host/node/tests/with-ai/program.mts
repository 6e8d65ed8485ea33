/** Checked, and never run. */

import { generateText } from "ai";
import { defineFunction, Host } from "toolmoat";
import { tools } from "toolmoat/ai";
import { z } from "zod";

const shout = defineFunction({
  name: "shout",
  description: "Shouts.",
  inputSchema: z.strictObject({ text: z.string() }),
  run(input) {
    // @ts-expect-error: the schema has no such field.
    return input.text.toUpperCase() + input.absent;
  },
});

await using host = await Host.load("toolmoat.toml", { functions: [shout] });
await generateText({ model: "a/b", prompt: "Go.", tools: tools(host, { pause: ({ id }) => host.approve(id) }) });
