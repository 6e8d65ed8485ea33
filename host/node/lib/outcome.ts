/** What a call ends in. Every text here has been redacted. */

import { CallError, Denied, LimitExceeded } from "./errors";
import type { JsonObject } from "./json";
import { addon, type Handle } from "./native";

/** How a call ended. The host decides this, never the tool. */
export type Status = "ok" | "error" | "denied" | "limit";

/** A content block of the Model Context Protocol. */
export type Content =
  | { type: "text"; text: string }
  | { type: "image"; mimeType: string; data: string }
  | { type: "audio" | "resource" | "resource_link"; [key: string]: unknown };

/** Something that the host refused. */
export interface Denial {
  capability: string;
  /** For code to match on, such as `hidden` or `not_granted`. */
  kind: string;
  target: string;
  reason: string;
  /** The table of the policy that did not grant it. */
  grant: string;
  /** The line for that table that would allow it. For the operator, not the model. */
  fix: string | null;
}

/** How far a call has come. */
export interface Progress {
  done: number;
  total: number | null;
  message: string | null;
}

/** A message for OpenAI Chat Completions. */
export interface OpenAIResult {
  role: "tool";
  tool_call_id: string;
  content: string;
}

/** An element of `input` in an OpenAI Responses request. */
export interface OpenAIResponsesResult {
  type: "function_call_output";
  call_id: string;
  output: string | ({ type: "input_text"; text: string } | { type: "input_image"; image_url: string })[];
}

/** A block of a user message in an Anthropic Messages request. */
export interface AnthropicResult {
  type: "tool_result";
  tool_use_id: string;
  content: (
    | { type: "text"; text: string }
    | {
        type: "image";
        source: { type: "base64"; media_type: "image/png" | "image/jpeg" | "image/gif" | "image/webp"; data: string };
      }
  )[];
  is_error: boolean;
}

/** @internal */
export type OutcomeFields = Pick<
  Outcome,
  "status" | "text" | "content" | "structured" | "denials" | "redactions" | "truncated"
> & { call_id: string; failure?: string; limit?: string; log?: string[]; hints?: string[] };

/** The result of one call. */
export class Outcome {
  readonly status: Status;
  readonly ok: boolean;
  /** Why it did not succeed, such as `invalid_arguments`. */
  readonly failure: string | null;
  /** Which limit it reached, such as `timeout`. */
  readonly limit: string | null;
  /** The text blocks of the content, each starting on a line of its own. */
  readonly text: string;
  /** What to show the model, whether the call succeeded or not. */
  readonly content: Content[];
  /** The result as an object, from tools that give one. */
  readonly structured: JsonObject | null;
  /** Each distinct thing that the host refused. A call that succeeded may have some too. */
  readonly denials: Denial[];
  /** How many credentials were replaced by a marker. */
  readonly redactions: number;
  /** Whether anything was left out to fit a limit. */
  readonly truncated: boolean;
  /** The `call_id` of this call's audit records. */
  readonly callId: string;
  /** What the tool logged or printed. For the operator, not the model. */
  readonly log: string[];
  /** What the host suggests changing. For the operator, not the model. */
  readonly hints: string[];
  readonly #handle: Handle;

  /** @internal */
  constructor(fields: OutcomeFields, handle: Handle) {
    this.status = fields.status;
    this.ok = fields.status === "ok";
    this.failure = fields.failure ?? null;
    this.limit = fields.limit ?? null;
    this.text = fields.text;
    this.content = fields.content;
    this.structured = fields.structured;
    this.denials = fields.denials;
    this.redactions = fields.redactions;
    this.truncated = fields.truncated;
    this.callId = fields.call_id;
    this.log = fields.log ?? [];
    this.hints = fields.hints ?? [];
    this.#handle = handle;
  }

  /** Returns this if the call succeeded, and throws `Denied`, `LimitExceeded` or `CallError` if not. */
  orThrow(): this {
    if (this.ok) return this;
    if (this.status === "denied") throw new Denied(this);
    throw this.status === "limit" ? new LimitExceeded(this) : new CallError(this);
  }

  /** For OpenAI Chat Completions, which takes no images from a tool. */
  toOpenAI(toolCallId: string): OpenAIResult {
    return JSON.parse(addon.result(this.#handle, "openai", toolCallId));
  }

  /** For the OpenAI Responses API. */
  toOpenAIResponses(callId: string): OpenAIResponsesResult {
    return JSON.parse(addon.result(this.#handle, "responses", callId));
  }

  /** For the Anthropic Messages API. */
  toAnthropic(toolUseId: string): AnthropicResult {
    return JSON.parse(addon.result(this.#handle, "anthropic", toolUseId));
  }
}
