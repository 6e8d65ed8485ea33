/** The arguments and results of the three built-in tools that a host offers by name. */

import type { CallOptions } from "./call";
import type { JsonObject } from "./json";
import type { Outcome } from "./outcome";

/** Which lines of a file to read. */
export interface ReadOptions extends CallOptions {
  /** The first line, counted from 1. */
  offset?: number;
  limit?: number;
}

/** What a command gets beside its words. */
export interface CommandOptions extends CallOptions {
  stdin?: string;
  /** Relative to the workspace. */
  cwd?: string;
}

/** The rest of a request. */
export interface RequestOptions extends CallOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
}

/** What a command left behind. A non-zero exit is a result, not an error. */
export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
  truncated: boolean;
}

/** An HTTP response, of any status. */
export interface HttpResponse {
  status: number;
  /** The one after redirects. */
  url: string;
  headers: Record<string, string>;
  /** Bytes if it is not text. */
  body: string | Uint8Array;
  truncated: boolean;
}

/** @internal */
export function commandResult(outcome: Outcome): CommandResult {
  type Fields = { exit_code: number; stdout: string; stderr: string };
  const { exit_code, stdout, stderr } = outcome.orThrow().structured as Fields;
  return { exitCode: exit_code, stdout, stderr, truncated: outcome.truncated };
}

/** @internal */
export function requestArguments(url: string | URL, { method = "GET", headers, body }: RequestOptions): JsonObject {
  const bytes = body instanceof Uint8Array && { body: Buffer.from(body).toString("base64"), body_is_base64: true };
  return { url, method, headers, body, ...bytes };
}

/** @internal */
export function httpResponse(outcome: Outcome): HttpResponse {
  type Fields = { status: number; url: string; headers: Record<string, string>; body: string; body_is_base64?: true };
  const { status, url, headers, body, body_is_base64 } = outcome.orThrow().structured as Fields;
  const truncated = outcome.truncated;
  return { status, url, headers, body: body_is_base64 ? Buffer.from(body, "base64") : body, truncated };
}
