// Runs the programs that the policy names.

import { commands as wit } from "#host";
import { payload, ToolError } from "./results.js";

/** @import { Error as Refusal, Output } from "toolmoat:tool/commands@0.1.0" */

/**
 * Runs a program with no shell. It sees the same files as the tool, reaches only its rule's URLs, and ends with the call.
 *
 * @param {string[]} argv Starts with the program's name as a rule of the policy spells it.
 * @param {{ stdin?: string | Uint8Array, cwd?: string }} [options]
 * @returns {Output} `exitCode`, `stdout`, `stderr` and `truncated`. A non-zero exit is not an error.
 * @throws {ToolError} If the program was denied, did not start or ran out of time.
 */
export function run(argv, { stdin, cwd } = {}) {
  try {
    const program = wit.prepare(argv);
    if (stdin !== undefined) program.setStdin(typeof stdin === "string" ? new TextEncoder().encode(stdin) : stdin);
    if (cwd !== undefined) program.setCwd(cwd);
    return wit.Program.run(program);
  } catch (error) {
    const { tag, val } = /** @type {Refusal} */ (payload(error));
    if (tag !== "timed-out") throw new ToolError(val);
    throw new ToolError(`the program ran out of time and was killed\n${val.stdout}${val.stderr}`);
  }
}
