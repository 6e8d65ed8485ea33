/** The errors of this package. */

import type { Outcome } from "./outcome";

/** What it was that did not load. */
export type LoadErrorKind =
  "policy" | "ceiling" | "component" | "lock" | "workspace" | "secret" | "audit" | "conversation" | "system";

/** The base of the others. */
export class ToolmoatError extends Error {
  override name = "ToolmoatError";
}

/** A policy, a host, a tenant or a conversation could not be made, or the conversation store refused or failed. */
export class LoadError extends ToolmoatError {
  override name = "LoadError";

  constructor(
    message: string,
    readonly kind: LoadErrorKind,
  ) {
    super(message);
  }
}

/** A call did not succeed. The message is safe to show to the model. */
export class CallError extends ToolmoatError {
  override name = "CallError";

  constructor(readonly outcome: Outcome) {
    super(outcome.text);
  }
}

/** The policy does not allow what the call needed. */
export class Denied extends CallError {
  override name = "Denied";
}

/** The call ran out of time, memory or another budget. */
export class LimitExceeded extends CallError {
  override name = "LimitExceeded";
}
