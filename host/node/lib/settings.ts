/** The settings of a host that do not belong in a policy. */

import type { Approver, Awaitable, ConversationStore } from "./conversation";
import { definitionFields, type ToolFunction } from "./function";
import { type JsonObject, lossless } from "./json";
import { answer, type Listener } from "./native";
import { checkCallbacks, checkPlain } from "./options";
import { type Path, pathText } from "./policy";

/** `audit`, `secrets` and the store's methods may be asynchronous. One that throws or takes 30 seconds fails closed. */
export interface HostOptions {
  /** Takes each audit record in place of the log file, before the effect that it describes. */
  audit?: (record: JsonObject) => unknown;
  /** Writes the log file as well as calling `audit`. */
  keepAuditFile?: boolean;
  /** Is asked for a secret before the variables and files that the policy names. */
  secrets?: (tenant: string | null, name: string) => Awaitable<string | null | undefined>;
  /** The tools of a table that has `functions = true`. */
  functions?: readonly ToolFunction<unknown>[];
  /** Answers for a person. Without one, a request waits in `approvals()`. */
  approver?: Approver;
  /** Keeps labels and approvals in place of the state directory: a `redis://` or `rediss://` URL, or your own. */
  store?: string | ConversationStore;
  /** How many calls may run at once. 64 by default. */
  running?: number;
  /** How many more may wait. 1,024 by default. Past that a call ends with `limit`. */
  waiting?: number;
  /** Keeps compiled components in place of the user's cache directory. */
  cacheDir?: Path;
  /** Exports a span for each call to the collector that the `OTEL_EXPORTER_OTLP_*` variables name. */
  traces?: boolean;
}

/** The options as JSON. Unknown ones are passed on, for the addon to refuse. @internal */
export function settingsText(options: HostOptions): string {
  checkPlain(options);
  const { audit, secrets, functions = [], approver, store, running = 64, waiting = 1024, cacheDir, ...rest } = options;
  checkCallbacks({ audit, secrets, approver });
  const own = typeof store === "string" ? undefined : store;
  if (own !== undefined && ![own?.get, own?.compareAndSwap, own?.keys].every((it) => typeof it === "function")) {
    throw new TypeError("`store` must be a URL as a string, or an object with `get`, `compareAndSwap` and `keys`");
  }
  return JSON.stringify({
    ...lossless(rest),
    audit: Boolean(audit),
    secrets: Boolean(secrets),
    store: typeof store === "string" ? store : Boolean(store),
    functions: functions.map(definitionFields),
    running,
    waiting,
    cacheDir: pathText(cacheDir),
  });
}

/** Answers the host's questions to the sink, the source of secrets and the store. @internal */
export function callbacks({ audit, secrets, store }: HostOptions): Listener {
  return (name, json, question) =>
    answer(question, async () => {
      const [first, second, third] = JSON.parse(json);
      if (name === "audit") return void (await audit?.(JSON.parse(first)));
      if (name === "secrets") return secrets?.(first, second);
      const own = store as ConversationStore;
      if (name === "compareAndSwap") return own.compareAndSwap(first, second, third);
      return name === "get" ? own.get(first) : own.keys(first);
    });
}
