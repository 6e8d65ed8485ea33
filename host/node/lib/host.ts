/** The host, and the tenants and conversations that are made from it. */

import type { CommandOptions, CommandResult, HttpResponse, ReadOptions, RequestOptions } from "./builtin";
import { commandResult, httpResponse, requestArguments } from "./builtin";
import { type CallOptions, call, type Target } from "./call";
import type { ApprovalFields, ApprovalRequest, Approver, ConversationInfo } from "./conversation";
import { approvalRequest } from "./conversation";
import { type Arguments, lossless } from "./json";
import { addon, type Listener, task } from "./native";
import { checkCallbacks, checkPlain } from "./options";
import type { Outcome } from "./outcome";
import { type Path, Policy, pathText } from "./policy";
import { callbacks, type HostOptions, settingsText } from "./settings";
import { Tool, type ToolFields } from "./tool";
import { flushTracesAtExit } from "./traces";

/** What sets a tenant apart. Whatever is not given is the host's. */
export interface TenantOptions {
  /** The directory that the policy's `read` and `write` apply to. */
  workspace?: Path;
  /** The tenant's own values for names in the policy's `[secrets]`. */
  secrets?: Record<string, string>;
  /** A policy that grants no more than the host's. */
  policy?: Policy | Path;
}

/** What a conversation takes beside its name. */
export interface ConversationOptions {
  /** The values of the policy's variables, which are fixed when the conversation begins. */
  vars?: Record<string, string>;
  /** All that the user has typed, whose addresses count as listed destinations. Never text of a tool or the model. */
  userText?: string;
  /** Replaces the host's. */
  approver?: Approver;
}

/**
 * Runs tools under one policy. The work happens on the host's own threads, and an idle host does not keep the process
 * alive. The methods that are named for a tool reject with `Denied`, `LimitExceeded` or `CallError`.
 */
export class Host {
  readonly #target: Target;
  #tools?: readonly Tool[];

  private constructor(target: Target) {
    this.#target = target;
  }

  /** Loads a policy, or the policy file at a path. Rejects with `LoadError` if anything in it cannot be used. */
  static async load(policy: Policy | Path, options: HostOptions = {}): Promise<Host> {
    const [settings, onCallback] = [settingsText(options), callbacks(options)];
    const functions = new Map(options.functions?.map((each) => [each.name, each]));
    const loaded = await Policy.handleOf(policy);
    const [, handle] = await task((listener) => addon.host(loaded, settings, onCallback, listener));
    if (options.traces) flushTracesAtExit();
    return new Host({ handle, functions, approver: options.approver });
  }

  /** The tools that the policy exposes. */
  get tools(): readonly Tool[] {
    this.#tools ??= (JSON.parse(addon.tools(this.#target.handle)) as ToolFields[]).map((fields) => new Tool(fields));
    return this.#tools;
  }

  /** Calls any tool. Whatever the model sent, this ends in an outcome. */
  call(tool: string, args: Arguments = {}, options: CallOptions = {}): Promise<Outcome> {
    return call(this.#target, tool, args, options);
  }

  /** The text of a file. A text that was cut ends by saying how to go on. */
  async readFile(path: string, options: ReadOptions = {}): Promise<string> {
    checkPlain(options);
    const { offset, limit, ...rest } = options;
    return (await this.call("read_file", { path, offset, limit }, rest)).orThrow().text;
  }

  /** Runs a granted command, with no shell. */
  async runCommand(argv: readonly string[], options: CommandOptions = {}): Promise<CommandResult> {
    if (!Array.isArray(argv)) {
      throw new TypeError("argv is a list of words, as there is no shell to split a string: ['git', 'status']");
    }
    checkPlain(options);
    const { stdin, cwd, ...rest } = options;
    return commandResult(await this.call("run_command", { argv, stdin, cwd }, rest));
  }

  /** Sends a request to a granted URL. */
  async httpRequest(url: string | URL, options: RequestOptions = {}): Promise<HttpResponse> {
    checkPlain(options);
    const { method, headers, body, ...rest } = options;
    if (headers !== undefined) checkPlain(headers, "`headers`");
    return httpResponse(await this.call("http_request", requestArguments(url, { method, headers, body }), rest));
  }

  /** A host for one user, with their own workspace, secrets or narrower policy, and `id` in the audit log. */
  async tenant(id: string, given: TenantOptions = {}): Promise<Host> {
    checkPlain(given);
    const { workspace, policy, ...rest } = given;
    const options = JSON.stringify({ ...lossless(rest), id, workspace: pathText(workspace) });
    const narrower = policy === undefined ? undefined : await Policy.handleOf(policy);
    return this.#derive((listener) => addon.tenant(this.#target.handle, options, narrower, listener));
  }

  /** A host for one model context, which begins or goes on under `id`. Never take the id from the model. */
  async conversation(id: string, given: ConversationOptions = {}): Promise<Host> {
    checkPlain(given);
    const { userText, approver, ...rest } = given;
    checkCallbacks({ approver });
    const options = JSON.stringify({ ...lossless(rest), id, userText: userText?.toWellFormed() });
    return this.#derive((listener) => addon.conversation(this.#target.handle, options, listener), approver);
  }

  /** The stored conversations, with their labels and the reads that raised them. */
  conversations(): Promise<ConversationInfo[]> {
    return this.#operate("conversations");
  }

  /** Forgets a conversation, and says whether it was stored. Do this only when the model's context is gone too. */
  endConversation(id: string): Promise<boolean> {
    return this.#operate({ endConversation: id });
  }

  /** The requests that wait for `approve` or `reject`. */
  async approvals(): Promise<ApprovalRequest[]> {
    return (await this.#operate<ApprovalFields[]>("approvals")).map(approvalRequest);
  }

  /** Lets the effect of a waiting request pass once, when its call is made again. */
  async approve(id: string): Promise<void> {
    await this.#operate({ approve: id });
  }

  /** Refuses a waiting request. */
  async reject(id: string): Promise<void> {
    await this.#operate({ reject: id });
  }

  /** A new host for `policy`, with this one's settings. This host and its tenants keep the old policy. */
  async reload(policy: Policy | Path): Promise<Host> {
    const loaded = await Policy.handleOf(policy);
    return this.#derive((listener) => addon.reload(this.#target.handle, loaded, listener));
  }

  /** Lets go of this host now, not when it is collected. Its running calls, tenants and conversations go on. */
  async close(): Promise<void> {
    await task((listener) => addon.close(this.#target.handle, listener));
  }

  /** Closes it, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #derive(start: (listener: Listener) => void, approver = this.#target.approver): Promise<Host> {
    const [, handle] = await task(start);
    return new Host({ ...this.#target, handle, approver });
  }

  async #operate<T>(operation: unknown): Promise<T> {
    const [value] = await task<T>((listener) =>
      addon.operate(this.#target.handle, JSON.stringify(operation), listener),
    );
    return value;
  }
}
