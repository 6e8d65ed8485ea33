// Turns what a tool returned or threw into what the host receives.

import { context } from "#host";

/** @import { Failure, FailureKind, Output } from "toolmoat:tool/tools@0.1.0" */

/** A failed call. Whether it counts as denied, or as over a limit, is the host's decision alone. */
export class ToolError extends Error {
  /**
   * @param {string} message For the model: the cause and the next step.
   * @param {FailureKind} [kind]
   */
  constructor(message, kind = "failed") {
    super(message);
    this.kind = kind;
  }
}

/** A picture for a tool to return. */
export class Image {
  /**
   * @param {string} mediaType Such as `image/png`.
   * @param {Uint8Array} data The file, not base64.
   */
  constructor(mediaType, data) {
    this.mediaType = mediaType;
    this.data = data;
  }
}

/**
 * @param {unknown} value
 * @returns {Output}
 */
export function output(value) {
  if (value === undefined) return { content: [] };
  if (typeof value === "string") return { content: [{ tag: "text", val: value }] };
  if (value instanceof Image) return { content: [{ tag: "image", val: value }] };
  const json = JSON.stringify(value);
  return json.startsWith("{") ? { content: [], structured: json } : { content: [{ tag: "text", val: json }] };
}

/**
 * @param {unknown} error
 * @returns {Failure}
 */
export function failure(error) {
  if (error instanceof ToolError) return { kind: error.kind, message: error.message };
  const message = String(error);
  // This is how `fetch` reports a request that failed, which is no fault of the tool.
  const isOrdinary = message.includes("NetworkError");
  context.log(isOrdinary ? "warn" : "error", error instanceof Error ? `${message}\n${error.stack}` : message);
  return isOrdinary ? { kind: "unavailable", message } : { kind: "failed", message, extra: '{"uncaught": true}' };
}

/**
 * The WIT error that an import threw. Any other exception is thrown again.
 *
 * @param {unknown} error
 * @returns {unknown}
 */
export function payload(error) {
  // The bindings have globals of their own, so what they throw is no instance of our `Error`.
  if (typeof error === "object" && error !== null && "payload" in error) return error.payload;
  throw error;
}
