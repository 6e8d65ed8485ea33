/** One call: it runs the caller's approver, functions and listener, in the caller's asynchronous context. */

import { type Approver, approvalRequest } from "./conversation";
import { type FunctionContext, runFunction, type ToolFunction } from "./function";
import { type Arguments, argumentsText } from "./json";
import { addon, answer, type Handle, task } from "./native";
import { checkCallbacks, checkOptions } from "./options";
import { Outcome, type OutcomeFields, type Progress } from "./outcome";

/** What any call takes. */
export interface CallOptions {
  /** Stops the call, which then rejects with the signal's reason. What it already changed stays changed. */
  signal?: AbortSignal;
  /** Hears of the tool's progress. */
  onProgress?: (progress: Progress) => unknown;
  /** The W3C `traceparent` of the span that the call belongs to. */
  traceparent?: string;
}

/** @internal */
export interface Target {
  handle: Handle;
  functions: ReadonlyMap<string, ToolFunction<unknown>>;
  approver: Approver | undefined;
}

/** @internal */
export async function call(target: Target, tool: string, args: Arguments, options: CallOptions): Promise<Outcome> {
  checkOptions(options, ["signal", "onProgress", "traceparent"]);
  const { signal, onProgress, traceparent } = options;
  checkCallbacks({ onProgress });
  signal?.throwIfAborted();
  const settings = JSON.stringify({
    progress: Boolean(onProgress),
    approver: Boolean(target.approver),
    traceparent: traceparent?.toWellFormed(),
  });
  const ended = new AbortController();
  const faults: unknown[] = [];
  let running: Handle;
  const cancel = () => addon.cancel(running);

  async function onEvent(kind: string, json: string, question: Handle): Promise<void> {
    try {
      if (kind === "progress") await onProgress?.(JSON.parse(json));
      else if (kind === "approval") await ask(target.approver, json, question, ended.signal);
      else await answer(question, () => serve(target, json, question, ended.signal));
    } catch (fault) {
      faults.push(fault);
      cancel();
    }
  }

  try {
    const [{ outcome }, handle] = await task<{ outcome: OutcomeFields }>((listener) => {
      running = addon.call(target.handle, tool, argumentsText(args), settings, listener);
      signal?.addEventListener("abort", cancel);
    }, onEvent);
    if (faults.length > 0) throw faults[0];
    // A call that ended before it saw the signal keeps its outcome, since its effects have happened.
    if (outcome.failure === "cancelled") signal?.throwIfAborted();
    return new Outcome(outcome, handle);
  } finally {
    signal?.removeEventListener("abort", cancel);
    ended.abort();
  }
}

async function ask(approver: Approver | undefined, json: string, question: Handle, signal: AbortSignal): Promise<void> {
  const verdict = (await approver?.(approvalRequest(JSON.parse(json)), { signal })) ?? null;
  // A truthy value is not enough, because "no" is one.
  if (verdict !== null && typeof verdict !== "boolean") {
    throw new TypeError(`an approver must return true, false or nothing, not a value of type ${typeof verdict}`);
  }
  addon.answer(question, JSON.stringify(verdict));
}

function serve(target: Target, json: string, question: Handle, signal: AbortSignal): Promise<unknown> {
  const [request, ids] = JSON.parse(json);
  const context: FunctionContext = {
    ...ids,
    signal,
    var: (name) => addon.variable(question, name),
    progress: (done, total, message) => addon.progress(question, done, total, message),
  };
  const definition = target.functions.get(request.name);
  if (!definition) throw new Error(`no function is named ${request.name}`);
  return runFunction(definition, request.arguments, context);
}
