// The call that is running: its limits, its caller and its redactor. Every tool may use this, whatever its grant.

import { context as wit } from "#host";

/** Replaces each credential in a text with a marker. Call it before you cut the text. */
export const redact = wit.redact;

/**
 * The value of a key of the policy's `[limits]`, in bytes or milliseconds.
 *
 * @param {string} name
 * @returns {number | undefined}
 */
export function limit(name) {
  const value = wit.limit(name);
  return value === undefined ? undefined : Number(value);
}

/**
 * Tells the caller how far the call has come. `done` must grow from one report to the next.
 *
 * @param {number} done
 * @param {number} [total]
 * @param {string} [message]
 * @returns {void}
 */
export function progress(done, total, message) {
  wit.progress(done, total, message);
}

/** @returns {number} Milliseconds until the host ends this call. */
export function timeLeft() {
  return Number(wit.timeLeft());
}
