/**
 * Tests and fuzzes a tool against the real host, in a throwaway workspace and with scripted HTTP and commands.
 *
 * ```js
 * const kit = await Kit.start("weather.wasm", { grant: 'read = ["."]', files: { "city.txt": "Oslo" } });
 * (await kit.call("forecast", { path: "city.txt" })).assertOk().assertText("Oslo");
 * (await kit.fuzz(200)).assertClean();
 * ```
 */

import { AssertionError } from "node:assert";
import { inspect, isDeepStrictEqual } from "node:util";
import { type Arguments, argumentsText, type JsonObject, lossless } from "./json";
import { addon, type Handle, type Listener, task } from "./native";
import { checkOptions, checkPlain } from "./options";
import { Outcome, type OutcomeFields, type Status } from "./outcome";
import { type Path, pathText } from "./policy";
import { Tool, type ToolFields } from "./tool";

/** A scripted HTTP response. `json` is a body that also sets its content type. */
export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  json?: unknown;
}

/** What a component is granted, and what it will find around it. */
export interface KitOptions {
  /** The lines of the component's table, such as `read = ["."]`. */
  grant?: string;
  /** A policy file to take the grant from instead. Its workspace, log and secrets are not used. */
  policy?: Path;
  /** Ends each call after this many milliseconds, whatever the grant says. */
  timeout?: number;
  /** The workspace's files, by path. */
  files?: Record<string, string | Uint8Array>;
  /** Answers to permitted requests, by the start of the URL. The longest match wins, and no match is a 404. */
  replies?: Record<string, string | Reply>;
  /** Answers to permitted commands, by their first words. Any other really runs, confined, except while fuzzing. */
  commands?: Record<string, string | { exitCode?: number; stdout?: string }>;
}

/** A change, a command or a request that the host allowed. */
export interface Effect {
  capability: string;
  target: string;
  rule: string;
}

/** A request as the server received it. The names of its headers are in lower case. */
export interface Request {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: Buffer;
}

/** One fault, with the smallest case that was found to show it. */
export interface Finding {
  /** Such as `trap`, `hang` or `unasked`. */
  kind: string;
  tool: string;
  detail: string;
  /** JSON text for `replay`. */
  case: string;
  /** All of it, safe to print. */
  text: string;
}

type RunFields = { outcome: OutcomeFields; effects: Effect[]; requests: (Omit<Request, "body"> & { body: string })[] };
type ReportFields = Pick<Report, "seed" | "calls" | "tools" | "findings"> & { unused_grants: string[] };

/** A component in its throwaway world. Calls take turns, and share the workspace. */
export class Kit {
  /** The tools that the grant exposes. */
  readonly tools: readonly Tool[];
  /** The throwaway workspace, for a test to look at what a call wrote. */
  readonly workspace: string;
  readonly #handle: Handle;

  private constructor(fields: { tools: ToolFields[]; workspace: string }, handle: Handle) {
    this.tools = fields.tools.map((each) => new Tool(each));
    this.workspace = fields.workspace;
    this.#handle = handle;
  }

  /** Makes the world, and loads a `.wasm` file or `builtin:NAME`. */
  static async start(component: Path, options: KitOptions = {}): Promise<Kit> {
    checkPlain(options);
    const { policy, timeout, files = {}, replies = {}, commands = {}, ...rest } = options;
    const settings = JSON.stringify({
      ...lossless(rest),
      component: pathText(component),
      policy: pathText(policy),
      seconds: timeout && timeout / 1000,
      files: mapValues(files, base64),
      replies: mapValues(replies, (reply) => replyFields(typeof reply === "string" ? { body: reply } : reply)),
      commands: mapValues(commands, (it) => outputFields(typeof it === "string" ? { stdout: it } : it)),
    });
    return new Kit(...(await task<{ tools: ToolFields[]; workspace: string }>((to) => addon.startKit(settings, to))));
  }

  /** Calls a tool, and returns what it answered and what it did. */
  async call(tool: string, args: Arguments = {}): Promise<Run> {
    const [fields, handle] = await task<RunFields>((to) => addon.callKit(this.#handle, tool, argumentsText(args), to));
    const requests = fields.requests.map((request) => ({ ...request, body: Buffer.from(request.body, "base64") }));
    return new Run(new Outcome(fields.outcome, handle), fields.effects, requests);
  }

  /** Fuzzes every tool with `runs` calls. The same seed gives the same cases. It resets the workspace. */
  fuzz(runs = 1000, { seed = 0 }: { seed?: number } = {}): Promise<Report> {
    return report((listener) => addon.fuzz(this.#handle, JSON.stringify([runs, seed]), listener));
  }

  /** Plays the `case` of a finding, or one that `toolmoat fuzz` saved, and reports what it finds now. */
  replay(savedCase: string): Promise<Report> {
    return report((listener) => addon.replay(this.#handle, savedCase, listener));
  }

  /** Removes the world. */
  async close(): Promise<void> {
    await task((listener) => addon.close(this.#handle, listener));
  }

  /** Closes it, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** What a call answered and what it did. Each assertion returns the run, and shows all of it when it fails. */
export class Run {
  constructor(
    readonly outcome: Outcome,
    readonly effects: Effect[],
    readonly requests: Request[],
  ) {}

  /** The call succeeded and was denied nothing. */
  assertOk(): this {
    return this.#expect(this.outcome.ok && this.outcome.denials.length === 0, "success with no denial");
  }

  /** The call ended with `status`. */
  assertStatus(status: Status): this {
    return this.#expect(this.outcome.status === status, `the status ${status}`);
  }

  /** The text of the result holds `words`. */
  assertText(words: string): this {
    return this.#expect(this.outcome.text.includes(words), `${inspect(words)} in the text`);
  }

  /** The structured result is `value`. */
  assertStructured(value: JsonObject): this {
    return this.#expect(isDeepStrictEqual(this.outcome.structured, value), `the result ${inspect(value)}`);
  }

  /** The host denied something whose target holds `words`. */
  assertDenied(words: string): this {
    return this.#expect(hasTarget(this.outcome.denials, words), `a denial of ${inspect(words)}`);
  }

  /** The host allowed a change, a command or a request whose target holds `words`. */
  assertEffect(words: string): this {
    return this.#expect(hasTarget(this.effects, words), `an effect on ${inspect(words)}`);
  }

  /** The call changed, ran and sent nothing. */
  assertNoEffects(): this {
    return this.#expect(this.effects.length === 0, "no effect");
  }

  #expect(holds: boolean, what: string): this {
    if (holds) return this;
    throw new AssertionError({
      message: `expected ${what}, got ${inspect(this, { depth: 5, maxStringLength: 1000 })}`,
    });
  }
}

/** What fuzzing found. */
export class Report {
  constructor(
    readonly seed: number,
    readonly calls: number,
    /** For each tool, how many calls ended in each status. */
    readonly tools: Record<string, Partial<Record<Status, number>>>,
    readonly findings: Finding[],
    /** What the grant allows and no call did. This is advice, not a finding. */
    readonly unusedGrants: string[],
  ) {}

  /** Throws with every finding, if there is one. */
  assertClean(): void {
    if (this.findings.length === 0) return;
    const lines = [`fuzzing with the seed ${this.seed} found:`, ...this.findings.map((finding) => finding.text)];
    throw new AssertionError({ message: lines.join("\n") });
  }
}

async function report(start: (listener: Listener) => void): Promise<Report> {
  const [{ seed, calls, tools, findings, unused_grants }] = await task<ReportFields>(start);
  return new Report(seed, calls, tools, findings, unused_grants);
}

function outputFields(output: { exitCode?: number; stdout?: string }): [number, string] {
  checkOptions(output, ["exitCode", "stdout"]);
  return [output.exitCode ?? 0, output.stdout ?? ""];
}

function replyFields(reply: Reply): JsonObject {
  checkOptions(reply, ["status", "headers", "body", "json"]);
  const { status = 200, headers, body = "", json } = reply;
  if (json === undefined) return { status, headers: { ...headers }, body: base64(body) };
  return { status, headers: { "Content-Type": "application/json", ...headers }, body: base64(JSON.stringify(json)) };
}

function hasTarget(list: { target: string }[], words: string): boolean {
  return list.some(({ target }) => target.includes(words));
}

function mapValues<T>(record: Record<string, T>, convert: (value: T) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

function base64(contents: string | Uint8Array): string {
  return Buffer.from(contents).toString("base64");
}
