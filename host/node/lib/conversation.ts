/** Conversations, their store, and the approvals that they ask for. */

/** A value, or a promise of one. */
export type Awaitable<T> = T | PromiseLike<T>;

/** A read that gave a conversation a label. */
export interface Read {
  label: "untrusted" | "sensitive";
  target: string;
}

/** What is stored about one conversation. */
export interface ConversationInfo {
  name: string;
  tenant: string | null;
  vars: Record<string, string>;
  labels: Read["label"][];
  reads: Read[];
}

/** An effect that waits for a person. Each text is redacted and harmless to print. */
export interface ApprovalRequest {
  id: string;
  conversation: string;
  tenant: string | null;
  tool: string;
  callId: string;
  capability: string;
  /** The request, command line, path or tool, as the host will carry it out. */
  target: string;
  /** The rest of the effect, such as the body or the diff. */
  detail: string;
  reason: string;
  /** The reads that made the host ask. */
  reads: Read[];
  /** In seconds since 1970. */
  expires: number;
  /** The whole question. */
  prompt: string;
}

/**
 * Answers `true` to approve, `false` to reject, or nothing to leave the request for `approve` or `reject`.
 * `signal` aborts when the call ends.
 */
export type Approver = (
  request: ApprovalRequest,
  options: { signal: AbortSignal },
) => Awaitable<boolean | null | undefined>;

/** Keeps labels and approvals where replicas can share them. A failure here fails the call that needed it. */
export interface ConversationStore {
  /** The value of `key`, if it has one. */
  get(key: string): Awaitable<string | null | undefined>;
  /** In one atomic step, sets `key` to `next` if its value is `old`, and says whether it did. `null` is absent. */
  compareAndSwap(key: string, old: string | null, next: string | null): Awaitable<boolean>;
  /** Every key that starts with `prefix`. */
  keys(prefix: string): Awaitable<string[]>;
}

/** @internal */
export type ApprovalFields = Omit<ApprovalRequest, "callId"> & { call_id: string };

/** @internal */
export function approvalRequest({ call_id, ...rest }: ApprovalFields): ApprovalRequest {
  return { ...rest, callId: call_id };
}
