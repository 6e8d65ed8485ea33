/** Policies, and the paths that name them. */

import { fileURLToPath } from "node:url";
import { addon, type Handle, task } from "./native";

/** A path, or a `file:` URL. */
export type Path = string | URL;

/** @internal */
export function pathText(path: Path | undefined): string | undefined {
  if (path instanceof URL) return fileURLToPath(path);
  if (path === undefined || typeof path === "string") return path;
  // As JSON, `null` or a function would read as no path, and give a tenant the host's workspace.
  throw new TypeError("a path must be a string or a `file:` URL");
}

/** What tools there are and what each may touch. Each way to make one rejects with `LoadError` if it is not valid. */
export class Policy {
  readonly #handle: Handle;

  private constructor(handle: Handle) {
    this.#handle = handle;
  }

  /** Reads a policy file. */
  static async fromFile(path: Path): Promise<Policy> {
    return Policy.#load({ file: pathText(path) ?? null });
  }

  /** Reads the text of a policy as if it were a file in `directory`. */
  static async fromToml(text: string, directory: Path = "."): Promise<Policy> {
    return Policy.#load({ toml: [text, pathText(directory)] });
  }

  /** The default policy: the file tools, read-only, on `directory`. */
  static async readOnly(directory: Path = "."): Promise<Policy> {
    return Policy.#load({ readOnly: pathText(directory) });
  }

  /** @internal */
  static async handleOf(policy: Policy | Path): Promise<Handle> {
    return (policy instanceof Policy ? policy : await Policy.fromFile(policy)).#handle;
  }

  static async #load(source: object): Promise<Policy> {
    const [, handle] = await task((listener) => addon.policy(JSON.stringify(source), listener));
    return new Policy(handle);
  }
}
