// The source of a component for `toolmoat dev`: an empty slot for the project's bundle, and the code that runs it.
//
// The command line fills the slot in the built file after each edit, as `host/cli/src/build/draft.rs` describes. The
// bundle then runs in each new instance.

/** @typedef {{ describe(): unknown, call(name: string, json: string): unknown }} Tools */

const slot = new Uint8Array(4 << 20).fill(32);
slot.set(new TextEncoder().encode("toolmoat-slot"));

/**
 * The host's interfaces, which the lines that are added to this file fill in.
 *
 * @type {Record<string, unknown>}
 */
const host = {};

/** @returns {Promise<Tools>} */
async function load() {
  const decoder = new TextDecoder();
  const code = decoder.decode(slot.subarray(8, 8 + Number(decoder.decode(slot.subarray(0, 8)))));
  const shared = /** @type {{ host: object, tools: Tools }} */ ({ host });
  Object.assign(globalThis, { toolmoatDraft: shared });
  // biome-ignore lint/security/noGlobalEval: this is the author's own program, inside its own sandbox.
  await globalThis.eval(`(async () => { "use strict"; ${code}\n})()\n//# sourceURL=bundle.js`);
  return shared.tools;
}

/** @type {Tools} */
export const tools = {
  async describe() {
    try {
      return (await load()).describe();
    } catch (error) {
      const description = `${error}\n${error instanceof Error ? error.stack : ""}`.slice(0, 4000);
      const inputSchema = '{"type": "object"}';
      return {
        tools: [{ name: "toolmoat_does_not_load", description, inputSchema, readOnly: true, destructive: false }],
      };
    }
  },
  call: async (name, json) => (await load()).call(name, json),
};
