/** The addon, and the promises that are made of its events. `src/` has the other side. */

import { LoadError, type LoadErrorKind } from "./errors";

/** A Rust value. */
export type Handle = { readonly opaque: unique symbol };

/** Hears of an event of the addon, with its JSON. An exception here would end the process. */
export type Listener = (kind: string, json: string, handle: Handle) => void;

interface Addon {
  version(): string;
  runCommandLine(argv: string[]): number;
  flushTraces(listener: Listener): void;
  flushTracesNow(): void;
  policy(source: string, listener: Listener): void;
  host(policy: Handle, options: string, callbacks: Listener, listener: Listener): void;
  tenant(host: Handle, options: string, policy: Handle | undefined, listener: Listener): void;
  conversation(host: Handle, options: string, listener: Listener): void;
  reload(host: Handle, policy: Handle, listener: Listener): void;
  operate(host: Handle, operation: string, listener: Listener): void;
  tools(host: Handle): string;
  close(hostOrKit: Handle, listener: Listener): void;
  call(host: Handle, tool: string, args: string, options: string, listener: Listener): Handle;
  cancel(call: Handle): void;
  result(outcome: Handle, api: "openai" | "responses" | "anthropic", id: string): string;
  answer(question: Handle, json: string): void;
  variable(question: Handle, name: string): string | null;
  progress(question: Handle, done: number, total?: number, message?: string): void;
  startKit(settings: string, listener: Listener): void;
  callKit(kit: Handle, tool: string, args: string, listener: Listener): void;
  fuzz(kit: Handle, settings: string, listener: Listener): void;
  replay(kit: Handle, savedCase: string, listener: Listener): void;
}

function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return require(`./toolmoat.${platform}.node`);
  } catch (cause) {
    const advice = "make the package with `npm pack` on a system like this one, and keep it out of any bundle";
    throw new Error(`toolmoat has no addon that loads on ${platform}; ${advice}`, { cause });
  }
}

export const addon = load();

/** Starts a task of the addon, and waits for its end. `onEvent` hears of everything before that. */
export function task<T>(start: (listener: Listener) => void, onEvent?: Listener): Promise<[T, Handle]> {
  return new Promise<[string, string, Handle]>((resolve) => {
    start((kind, json, handle) => {
      if (kind === "done" || kind === "failed") resolve([kind, json, handle]);
      else onEvent?.(kind, json, handle);
    });
  }).then(([kind, json, handle]) => {
    if (kind === "done") return [JSON.parse(json), handle];
    const error: { kind: LoadErrorKind | "usage"; message: string } = JSON.parse(json);
    if (error.kind !== "usage") throw new LoadError(error.message, error.kind);
    // The position is in JSON that the user never saw.
    throw new TypeError(error.message.replace(/ at line 1 column \d+$/, ""));
  });
}

/** Answers a question with what `work` returns or throws. It never rejects. */
export async function answer(question: Handle, work: () => unknown): Promise<void> {
  try {
    // Cutting a string can leave half of a surrogate pair, which Rust cannot hold.
    const mend = (_: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);
    addon.answer(question, JSON.stringify({ value: await work() }, mend));
  } catch (error) {
    addon.answer(question, JSON.stringify({ error: describe(error).toWellFormed() }));
  }
}

/** Anything can be thrown, even a value that has no text. */
function describe(error: unknown): string {
  try {
    return String(error);
  } catch {
    return "it threw a value that cannot be shown";
  }
}
