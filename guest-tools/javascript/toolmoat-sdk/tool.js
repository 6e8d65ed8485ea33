// `tool`, which makes a tool of a function, and `exportTools`, which offers all such tools to the host.

import * as z from "zod";
import { failure, output, ToolError } from "./results.js";

/** @import { Definition, Manifest, Output } from "toolmoat:tool/tools@0.1.0" */

/**
 * @template {z.ZodObject} Input
 * @template {z.ZodType} Result
 * @typedef {object} Options
 * @property {string} name Up to 48 letters, digits and underscores.
 * @property {string} description What the tool does and when to use it.
 * @property {Input} input The arguments. Give each a `.describe()`.
 * @property {Result} [output] The object that the tool returns, if it returns one.
 * @property {string} [title] A name for people to read.
 * @property {boolean} [readOnly] Hints that the tool changes nothing. The policy alone decides what it can do.
 * @property {boolean} [destructive] Hints that the tool may delete or overwrite something.
 * @property {boolean} [idempotent] Hints that a repeated call has no further effect.
 * @property {("read" | "write" | "commands" | "http")[]} [needs] The tool is listed only under a grant with these.
 */

// Zod would compile each parser anew in every call, to use it once.
z.config({ jitless: true });

/**
 * Filled while the component is built, so a call spends no time on schemas.
 *
 * @type {Map<string, { definition: Definition, call: (given: unknown) => Promise<unknown> }>}
 */
const registered = new Map();

/**
 * Makes a tool of `run`, which may return a string, an object or an `Image`, and may be async.
 *
 * It returns the tool as a function that checks its arguments, for a unit test to call.
 *
 * @template {z.ZodObject} Input
 * @template {z.ZodType} [Result=z.ZodUnknown]
 * @param {Options<Input, Result>} options
 * @param {(input: z.output<Input>) => z.input<Result> | Promise<z.input<Result>>} run
 * @returns {(given: z.input<Input>) => Promise<unknown>}
 */
export function tool(options, run) {
  const { name, description, input, title, readOnly = false, destructive = false, idempotent, needs } = options;
  if (!/^\w{1,48}$/.test(name ?? "") || registered.has(name)) {
    throw new Error(`the tool "${name}" needs a name of its own, of 1 to 48 letters, digits and underscores`);
  }
  if (!description || !input) throw new Error(`the tool "${name}" needs a description and an input schema`);
  const definition = {
    name,
    description,
    inputSchema: jsonSchema(input, "input"),
    outputSchema: options.output && jsonSchema(options.output, "output"),
    readOnly,
    destructive,
    extra: JSON.stringify({ title, idempotent, needs }),
  };
  /** @param {unknown} given */
  const call = async (given) => {
    const parsed = await input.safeParseAsync(given);
    if (!parsed.success) throw new ToolError(z.prettifyError(parsed.error), "invalid-arguments");
    const result = await run(parsed.data);
    // A client may hold the result to the schema, which has no other keys and requires those with a default.
    const fitted = await options.output?.safeParseAsync(result);
    return fitted?.success ? fitted.data : result;
  };
  registered.set(name, { definition, call });
  return call;
}

/**
 * The component's exports, with every `tool` that was defined or imported. Export it as `tools` from `app.js`.
 *
 * `wants` has any of the policy's keys `read`, `write`, `commands`, `http` and `env`, in the policy's own forms. The
 * operator is shown it when adding the component. It grants nothing.
 *
 * @param {{ wants?: Record<string, unknown> }} [options]
 * @returns {{ describe(): Manifest, call(name: string, json: string): Promise<Output> }}
 */
export function exportTools({ wants } = {}) {
  return {
    describe: () => ({ tools: [...registered.values()].map((it) => it.definition), extra: JSON.stringify({ wants }) }),
    async call(name, json) {
      try {
        const found = registered.get(name);
        if (!found) throw new ToolError(`this component has no tool called "${name}"`, "not-found");
        return output(await found.call(JSON.parse(json)));
      } catch (error) {
        // This is how the bindings take the `err` of a WIT result.
        throw Object.assign(new Error("the call failed"), { payload: failure(error) });
      }
    },
  };
}

/**
 * @param {z.ZodType} schema
 * @param {"input" | "output"} io
 * @returns {string}
 */
function jsonSchema(schema, io) {
  return JSON.stringify({ ...z.toJSONSchema(schema, { io }), $schema: undefined });
}
