// Reads and writes the files that the policy grants.
//
// A path is relative to the workspace root. Pass it on as the caller typed it, so that the host can judge and log it.

import { workspace as wit } from "#host";
import { payload, ToolError } from "./results.js";

/** @import { FailureKind } from "toolmoat:tool/tools@0.1.0" */
/** @import { Error as Refusal, View } from "toolmoat:tool/workspace@0.1.0" */

/** How much text to ask the host for at a time. */
const PIECE = 256 * 1024;
/** @type {Record<string, FailureKind>} */
const KINDS = { "not-found": "not-found", "not-a-file": "invalid-arguments", changed: "conflict" };

/** @type {View | undefined} */
let opened;

/**
 * A whole text file, in whichever encoding it was saved, with its credentials redacted.
 *
 * @param {string} path
 * @returns {string}
 */
export function readText(path) {
  return withView((view) => {
    const file = view.openText(path);
    try {
      if (file.encoding() === undefined) throw new ToolError(`"${path}" is not a text file`, "invalid-arguments");
      let text = "";
      for (let piece = file.read(PIECE); piece; piece = file.read(PIECE)) text += piece;
      return text;
    } finally {
      close(file);
    }
  });
}

/**
 * The bytes of a file, which are not redacted.
 *
 * @param {string} path
 * @returns {Uint8Array}
 */
export function read(path) {
  return withView((view) => view.read(path).contents);
}

/**
 * Creates a file or replaces its contents, all at once or not at all. The directory must exist.
 *
 * @param {string} path
 * @param {string | Uint8Array} contents
 * @returns {void}
 */
export function write(path, contents) {
  const bytes = typeof contents === "string" ? new TextEncoder().encode(contents) : contents;
  withView((view) => view.replace(path, bytes, { tag: "anything" }));
}

/**
 * @template T
 * @param {(view: View) => T} work
 * @returns {T}
 */
function withView(work) {
  try {
    opened ??= wit.open();
    return work(opened);
  } catch (error) {
    const { tag, val } = /** @type {Refusal} */ (payload(error));
    throw new ToolError(val, KINDS[tag]);
  }
}

/**
 * Gives a handle back now, since a call may hold only so many and the collector may never run.
 *
 * @param {object} resource
 * @returns {void}
 */
function close(resource) {
  Reflect.get(resource, Symbol.dispose ?? Symbol.for("dispose")).call(resource);
}
