/** A host's tools for the Vercel AI SDK: `generateText({ model, prompt, tools: tools(host) })`. */

import { setImmediate } from "node:timers/promises";
import { jsonSchema, type Tool as SdkTool, type ToolResultPart } from "ai";
import type { ApprovalRequest, Host, JsonObject, Outcome, Status, Tool } from "./index.js";
import { checkOptions } from "./options.js";

/** A call's result as the SDK keeps it. It may be streamed to a browser, so it has nothing that is for the operator. */
export interface ToolOutput {
  status: Status;
  text: string;
  images: { mediaType: string; data: string }[];
  structured: JsonObject | null;
}

/** What `tools` takes. */
export interface ToolsOptions {
  /**
   * Has a call that waits for approval pause the run with a `tool-approval-request`, and hears of the host's request.
   * Pass its `id` to `host.approve` or `host.reject`, and then resume. Resuming alone approves nothing.
   */
  pause?: (request: ApprovalRequest, toolCallId: string) => unknown;
  /** Gives the W3C `traceparent` for each call. */
  traceparent?: () => string | undefined;
}

/** The tools of a host, tenant or conversation. A denial or an error is a result, and does not end the run. */
export function tools(host: Host, options: ToolsOptions = {}): Record<string, SdkTool<JsonObject, ToolOutput>> {
  checkOptions(options, ["pause", "traceparent"]);
  if (options.pause !== undefined && typeof options.pause !== "function") {
    throw new TypeError("`pause` must be a function, which is given the request to show to a person");
  }
  return Object.fromEntries(host.tools.map((tool) => [tool.name, wrap(host, tool, options)]));
}

function wrap(host: Host, tool: Tool, { pause, traceparent }: ToolsOptions): SdkTool<JsonObject, ToolOutput> {
  const call = (input: JsonObject, signal?: AbortSignal) =>
    host.call(tool.name, JSON.stringify(input), { signal, traceparent: traceparent?.() });
  // The SDK asks whether to pause before `execute`, but only the call itself shows whether the host holds an effect.
  // So with `pause` the call is made in `needsApproval`, and `execute` hands over its outcome.
  const fresh = new Map<string, { signal?: AbortSignal }>();
  const ended = new Map<string, Outcome>();
  const key = (toolCallId: string, input: JsonObject) => JSON.stringify([toolCallId, input]);

  const pausing: Pick<SdkTool<JsonObject, ToolOutput>, "onInputAvailable" | "needsApproval"> = {
    onInputAvailable({ input, toolCallId, abortSignal }) {
      fresh.set(key(toolCallId, input), { signal: abortSignal });
    },
    async needsApproval(input, { toolCallId }) {
      // In a stream, `onInputAvailable` can come a few microtasks later.
      await setImmediate();
      // The SDK asks again when a run resumes, and then `execute` repeats the call.
      const first = take(fresh, key(toolCallId, input));
      if (!first) return false;
      // A step that the SDK discarded may have left an outcome under the same id.
      ended.delete(key(toolCallId, input));
      const outcome = await call(input, first.signal);
      const request = await waitingRequest(host, outcome);
      if (request) await pause?.(request, toolCallId);
      else ended.set(key(toolCallId, input), outcome);
      return request !== undefined;
    },
  };

  return {
    description: tool.description,
    inputSchema: jsonSchema<JsonObject>(tool.inputSchema),
    ...(pause && pausing),
    async execute(input, { toolCallId, abortSignal }) {
      // `fresh` still has the call if the run's own `toolApproval` took the place of `needsApproval`.
      take(fresh, key(toolCallId, input));
      return output(take(ended, key(toolCallId, input)) ?? (await call(input, abortSignal)));
    },
    toModelOutput: ({ output }) => forModel(output),
  };
}

function take<T>(map: Map<string, T>, key: string): T | undefined {
  const value = map.get(key);
  map.delete(key);
  return value;
}

/** The stored request for approval that the call ended on, if it did. */
async function waitingRequest(host: Host, outcome: Outcome): Promise<ApprovalRequest | undefined> {
  const denial = outcome.denials.findLast(({ kind }) => kind === "approval_pending");
  if (outcome.ok || !denial) return undefined;
  // Only the end is the host's alone. What comes before quotes the model, which knows the ids of other requests.
  const id = /`toolmoat approve ([0-9a-f]+)`, and then repeat this call unchanged$/.exec(denial.reason)?.[1];
  return (await host.approvals()).find((request) => request.id === id);
}

function output({ status, text, content, structured }: Outcome): ToolOutput {
  const images = content.flatMap((it) => (it.type === "image" ? [{ mediaType: it.mimeType, data: it.data }] : []));
  return { status, text, images, structured };
}

function forModel({ status, text, images }: ToolOutput): ToolResultPart["output"] {
  if (images.length === 0) return { type: status === "ok" ? "text" : "error-text", value: text };
  const files = images.map(
    ({ mediaType, data }) => ({ type: "file", mediaType, data: { type: "data", data } }) as const,
  );
  // Some APIs refuse an empty text block.
  return { type: "content", value: text.trim() ? [{ type: "text", text }, ...files] : files };
}
