/** The shapes of JSON that this package passes on. */

import { checkPlain } from "./options";

/** A JSON object, such as a schema or an audit record. */
export type JsonObject = Record<string, unknown>;

/** A call's arguments: an object, or JSON text as a model wrote it. */
export type Arguments = JsonObject | string;

/** @internal */
export function argumentsText(args: Arguments = {}): string {
  return typeof args === "string" ? args : JSON.stringify(args);
}

/**
 * Options in a form from which JSON drops nothing, so that the addon can refuse a mistake. Otherwise a tenant whose
 * secret is `undefined`, or whose secrets are a promise, would get the host's.
 * @internal
 */
export function lossless(options: object): JsonObject {
  const keep = (value: unknown, name?: string): unknown => {
    if (value instanceof Map) return keep(Object.fromEntries(value), name);
    if (typeof value === "function" || value === undefined) return null;
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    checkPlain(value, `\`${name}\``);
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, keep(inner, key)]));
  };
  return keep(Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined))) as JsonObject;
}
