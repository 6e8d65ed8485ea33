// Values that last between calls, and the conversation's variables.
//
// The values need `state = true` in the tool's table, and all of a tenant's conversations share them. They are texts
// here. A key has 1 to 256 bytes and no control character. A variable has to be listed in the table's `vars`. A refusal
// throws a `ToolError`.

import { atomics, context, store } from "#host";
import { payload, ToolError } from "./results.js";

/** @import { CasError } from "wasi:keyvalue/atomics@0.2.0-draft2" */
/** @import { Bucket, Error as Refusal } from "wasi:keyvalue/store@0.2.0-draft2" */

/** @type {Bucket | undefined} */
let opened;

/** @type {(name: string) => string | undefined} The value of a variable, if the conversation has set it. */
export function variable(name) {
  try {
    return context.variable(name);
  } catch (error) {
    throw new ToolError(String(payload(error)));
  }
}

/** @type {(key: string) => string | undefined} The value under `key`. */
export const get = (key) => withBucket((bucket) => decode(bucket.get(key)));

/** @type {() => string[]} Every key, in order. */
export const keys = () => withBucket((bucket) => bucket.listKeys(undefined).keys);

/** @type {(key: string, value: string) => void} Puts `value` under `key`, whatever is there. */
export const set = (key, value) => withBucket((bucket) => bucket.set(key, new TextEncoder().encode(value)));

/** @type {(key: string) => void} Removes `key`, if it is there. */
export const remove = (key) => withBucket((bucket) => bucket.delete(key));

/** @type {(key: string, delta?: number) => number} Adds to the number under `key`, or to zero, and returns the sum. */
export const increment = (key, delta = 1) =>
  withBucket((bucket) => Number(atomics.increment(bucket, key, BigInt(delta))));

/**
 * Replaces the value under `key` with what `change` makes of it, and returns that. If another call gets in between,
 * `change` runs again on the new value.
 *
 * @param {string} key
 * @param {(value: string | undefined) => string} change
 * @returns {string}
 */
export function update(key, change) {
  let cas = withBucket((bucket) => atomics.Cas.new(bucket, key));
  for (;;) {
    const value = change(withBucket(() => decode(cas.current())));
    try {
      atomics.swap(cas, new TextEncoder().encode(value));
      return value;
    } catch (error) {
      const cause = /** @type {CasError} */ (payload(error));
      if (cause.tag !== "cas-failed") throw refusal(cause.val);
      cas = cause.val;
    }
  }
}

/** @type {<T>(work: (bucket: Bucket) => T) => T} */
function withBucket(work) {
  try {
    opened ??= store.open("default");
    return work(opened);
  } catch (error) {
    throw refusal(/** @type {Refusal} */ (payload(error)));
  }
}

/** @type {(cause: Refusal) => ToolError} */
function refusal(cause) {
  return new ToolError(cause.tag === "other" ? cause.val : "this tool may not keep state between calls");
}

/** @type {(bytes: Uint8Array | undefined) => string | undefined} */
function decode(bytes) {
  return bytes && new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}
