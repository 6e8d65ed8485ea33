// Stands in for `host.js` under Node, so that a unit test can import a tool and call it.
//
// The workspace is the current directory. No policy applies and nothing is redacted. Whatever else needs the host
// throws an error that says so.

import { readFileSync, writeFileSync } from "node:fs";

/** @type {Record<string, string>} */
const TAGS = { ENOENT: "not-found", EISDIR: "not-a-file" };

export const commands = needsHost("commands");
export const store = needsHost("state");
export const atomics = store;

export const context = {
  limit: () => undefined,
  log: () => {},
  progress: () => {},
  /** @param {string} text */
  redact: (text) => text,
  timeLeft: () => 30_000n,
  variable: () => undefined,
};

export const workspace = {
  open: () => ({
    /** @param {string} path */
    read: (path) => ({ contents: new Uint8Array(asRefusal(() => readFileSync(path))) }),
    /** @param {string} path */
    openText: (path) => textFile(asRefusal(() => readFileSync(path))),
    /** @type {(path: string, bytes: Uint8Array) => void} */
    replace: (path, bytes) => asRefusal(() => writeFileSync(path, bytes)),
  }),
};

/**
 * @param {Buffer} bytes
 * @returns {object}
 */
function textFile(bytes) {
  const wide = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  const encoding = wide ?? (bytes.includes(0) ? undefined : "utf-8");
  const pieces = [new TextDecoder(encoding).decode(bytes)];
  return { encoding: () => encoding, read: () => pieces.pop() ?? "", [Symbol.dispose ?? Symbol.for("dispose")]() {} };
}

/**
 * Throws a file system's error as the bindings throw the host's.
 *
 * @template T
 * @param {() => T} work
 * @returns {T}
 */
function asRefusal(work) {
  try {
    return work();
  } catch (error) {
    const { code = "", message } = /** @type {NodeJS.ErrnoException} */ (error);
    throw Object.assign(new Error(message), { payload: { tag: TAGS[code] ?? "failed", val: message } });
  }
}

/**
 * @param {string} name
 * @returns {object}
 */
function needsHost(name) {
  const refuse = () => {
    throw new Error(`\`${name}\` needs the host; mock it, or test the built component`);
  };
  return new Proxy({}, { get: refuse });
}
