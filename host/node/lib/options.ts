/** Checks on options, since JavaScript lets a mistake in one pass and so drops the control that it was meant to set. */

/** Whether `value` is an object literal, of this realm or another. @internal */
export function isPlain(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A promise, a policy or a signal has no keys, and would read as empty. @internal */
export function checkPlain(value: unknown, what = "the options"): void {
  if (!isPlain(value)) throw new TypeError(`${what} must be a plain object; if it is a promise, await it first`);
}

/** @internal */
export function checkOptions(options: object, known: readonly string[]): void {
  checkPlain(options);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`unknown option \`${unknown}\`; expected one of ${known.join(", ")}`);
}

/** @internal */
export function checkCallbacks(callbacks: Record<string, unknown>): void {
  for (const [name, callback] of Object.entries(callbacks)) {
    if (callback !== undefined && typeof callback !== "function") throw new TypeError(`\`${name}\` must be a function`);
  }
}
