/**
 * Runs the tools of AI agents as WASI components that hold only the capabilities a policy grants.
 *
 * ```js
 * const host = await Host.load("toolmoat.toml");
 * await host.readFile("README.md");
 * await host.readFile(".env"); // rejects with Denied
 * ```
 */

import { addon } from "./native";

export type { CommandOptions, CommandResult, HttpResponse, ReadOptions, RequestOptions } from "./builtin";
export type { CallOptions } from "./call";
export type { ApprovalRequest, Approver, ConversationInfo, ConversationStore, Read } from "./conversation";
export { CallError, Denied, LimitExceeded, LoadError, type LoadErrorKind, ToolmoatError } from "./errors";
export { defineFunction, type FunctionContext, type StandardSchema, type ToolFunction } from "./function";
export { type ConversationOptions, Host, type TenantOptions } from "./host";
export type { Arguments, JsonObject } from "./json";
export { type Content, type Denial, Outcome, type Progress, type Status } from "./outcome";
export { type Path, Policy } from "./policy";
export type { HostOptions } from "./settings";
export { Tool } from "./tool";
export { flushTraces } from "./traces";

/** The version of the host. */
export const version: string = addon.version();
