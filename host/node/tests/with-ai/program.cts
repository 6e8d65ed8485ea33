/** Checked, and never run. */

import { Denied, Host } from "toolmoat";
import { Kit } from "toolmoat/testing";

export async function main(): Promise<string> {
  const host = await Host.load("toolmoat.toml", { approver: async ({ prompt }) => prompt === "", audit() {} });
  (await (await Kit.start("tool.wasm")).call("tool")).assertStatus("ok");
  // @ts-expect-error: an approver answers with a boolean.
  await host.conversation("c", { approver: () => "yes" });
  return host.readFile(".env").catch((error) => (error instanceof Denied ? error.outcome.toOpenAI("a").content : ""));
}
