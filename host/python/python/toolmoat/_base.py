"""What the blocking host and the asyncio host share: everything but the way to wait."""

import atexit
import functools
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from . import _audit, _conversation, _native, _outcome
from ._audit import AsyncAudit, AsyncSink, Audit
from ._conversation import ApprovalRequest, Approver, ConversationInfo, ConversationStore
from ._function import Function
from ._outcome import Outcome, Progress
from ._policy import Policy, StrPath, native
from ._tool import Tool

Self = TypeVar("Self", bound="BaseHost")
Arguments = Mapping[str, Any] | str | None
Listener = Callable[[Progress], object] | None


class BaseHost:
    def __init__(
        self,
        policy: Policy | StrPath,
        *,
        audit: Audit | None = None,
        audit_async: AsyncAudit | None = None,
        secrets: Callable[[str | None, str], str | None] | None = None,
        functions: Iterable[Function[..., Any]] = (),
        approver: Approver | None = None,
        store: str | ConversationStore | None = None,
        conversation_store: ConversationStore | None = None,
        running: int = 64,
        waiting: int = 1024,
        cache_dir: StrPath | None = None,
        keep_audit_file: bool = False,
        traces: bool = False,
    ) -> None:
        """Loads a policy, or the policy file at a path. Raises `LoadError` if anything in it cannot be used.

        `audit(record)` takes the place of the log file, unless `keep_audit_file` is set. It is called on the host's
        threads, and an exception in it fails the call. `audit_async(record)` is the same for an async function, which
        runs on the event loop that is running now, or on one of the host's if none is.
        `secrets(tenant, name)` is asked before the variables and files that the policy names.
        `functions`, made with `toolmoat.function`, are the tools of a table that has `functions = true`.
        `approver(request)`, plain or async, answers for a person. Without one, a request waits in `approvals()`.
        `store` keeps labels and approvals in place of the state directory. It is a `redis://` or `rediss://` URL, or a
        `ConversationStore`. `conversation_store` is another name for it.
        `traces` exports a span for each call to the collector that the `OTEL_EXPORTER_OTLP_*` variables name.
        At most `running` calls run at once and `waiting` more wait; past that a call ends with `limit`.
        """
        if store is not None and conversation_store is not None:
            raise TypeError("give `store` or `conversation_store`, not both")
        store = conversation_store if store is None else store
        url, own_store = (store, None) if isinstance(store, str) else (None, store)
        if audit is not None and audit_async is not None:
            raise TypeError("give `audit` or `audit_async`, not both")
        self._async_sink = None if audit_async is None else AsyncSink(audit_async)
        sink = self._async_sink if audit is None else functools.partial(_audit.write, audit)
        listed = list(functions)
        if not all(isinstance(each, Function) for each in listed):
            raise TypeError("each of `functions` must be decorated with @toolmoat.function")
        callbacks = (sink, secrets, own_store)
        definitions = [each._definition for each in listed]
        settings: dict[str, object] = {
            "running": running,
            "waiting": waiting,
            "cache_dir": cache_dir,
            "store_url": url,
            "keep_audit_file": keep_audit_file,
            "traces": traces,
        }
        self._native = _native.Host(native(policy), callbacks, definitions, settings)
        if traces:
            atexit.unregister(flush_traces)
            atexit.register(flush_traces)
        self._functions = {each.name: each for each in listed}
        self._approver = approver

    @property
    def tools(self) -> list[Tool]:
        """The tools that the policy exposes."""
        return [Tool(**fields) for fields in json.loads(self._native.tools())]

    def tenant(
        self: Self,
        id: str,
        *,
        workspace: StrPath | None = None,
        secrets: Mapping[str, str] | None = None,
        policy: Policy | StrPath | None = None,
    ) -> Self:
        """A host for one user, with their own workspace, secrets or narrower policy, and `id` in the audit log."""
        narrower = None if policy is None else native(policy)
        return self._around(self._native.tenant(id, workspace, dict(secrets or {}), narrower))

    def conversation(
        self: Self,
        id: str,
        *,
        vars: Mapping[str, str] | None = None,
        user_text: str | None = None,
        approver: Approver | None = None,
    ) -> Self:
        """A host for one model context, which begins or goes on under `id`. Its labels are stored.

        `vars` fill the policy's `${name}`s, and are fixed when the conversation begins. `user_text` is what the user
        typed, whose addresses count as listed destinations. `approver` replaces the host's.
        """
        conversation = self._around(self._native.conversation(id, dict(vars or {}), user_text))
        if approver is not None:
            conversation._approver = approver
        return conversation

    def conversations(self) -> list[ConversationInfo]:
        """The stored conversations, with their labels and the reads that raised them."""
        return [_conversation.conversation_info(fields) for fields in json.loads(self._native.conversations())]

    def end_conversation(self, id: str) -> bool:
        """Forgets a conversation, and says whether it was stored. Do this only when the model's context is gone too."""
        return self._native.end_conversation(id)

    def approvals(self) -> list[ApprovalRequest]:
        """The requests that wait for `approve` or `reject`."""
        return [_conversation.approval_request(fields) for fields in json.loads(self._native.approvals())]

    def approve(self, id: str) -> None:
        """Lets the effect of a waiting request pass once, when its call is made again."""
        self._check_may_block("`await asyncio.to_thread(host.approve, id)`")
        self._native.decide(id, True)

    def reject(self, id: str) -> None:
        """Refuses a waiting request."""
        self._check_may_block("`await asyncio.to_thread(host.reject, id)`")
        self._native.decide(id, False)

    def reload(self: Self, policy: Policy | StrPath) -> Self:
        """A new host for `policy`, with this one's settings. This host and its tenants keep the old policy."""
        return self._around(self._native.reload(native(policy)))

    def _around(self: Self, host: _native.Host) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, _native=host)
        return other

    def _check_may_block(self, advice: str) -> None:
        if self._async_sink is not None:
            self._async_sink.check_may_block(advice)

    def _start(
        self, tool: str, arguments: Arguments, wake: Callable[[], object], listener: Listener, traceparent: str | None
    ) -> _native.Pending:
        parent = None if traceparent is None else _encodable(traceparent)
        wanted = (listener is not None, self._approver is not None)
        return self._native.start(_encodable(tool), arguments_text(arguments), wake, *wanted, parent)


def flush_traces() -> None:
    """Sends the spans that are still queued, and waits for at most five seconds. An ordinary exit does this too."""
    _native.flush_traces()


def arguments_text(arguments: Arguments) -> str:
    if not isinstance(arguments, str):
        return json.dumps(dict(arguments or {}), allow_nan=False)
    # A model wrote this. With a lone surrogate it goes as a string, which fails the tool's schema and is logged.
    text = _encodable(arguments)
    return text if text == arguments else json.dumps(text)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def poll(pending: _native.Pending, listener: Listener) -> Outcome | None:
    outcome, reports = pending.poll()
    if listener is not None:
        for done, total, message in reports:
            listener(Progress(done=done, total=total, message=message))
    return None if outcome is None else _outcome.parse(outcome)
