"""What the blocking host and the asyncio host share: everything but the way to wait."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from . import _conversation, _native, _outcome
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
        audit: Callable[[dict[str, Any]], object] | None = None,
        secrets: Callable[[str | None, str], str | None] | None = None,
        functions: Iterable[Function[..., Any]] = (),
        approver: Approver | None = None,
        conversation_store: ConversationStore | None = None,
        running: int = 64,
        waiting: int = 1024,
        cache_dir: StrPath | None = None,
    ) -> None:
        """Loads a policy, or the policy file at a path. Raises `LoadError` if anything in it cannot be used.

        `audit(record)` takes the place of the log file. It is called on the host's threads, and an exception in it
        fails the call. `secrets(tenant, name)` is asked before the variables and files that the policy names.
        `functions`, made with `toolmoat.function`, are the tools of a table that has `functions = true`.
        `approver(request)`, plain or async, answers for a person. Without one, a request waits in `approvals()`.
        `conversation_store` keeps labels and approvals in place of the state directory.
        At most `running` calls run at once and `waiting` more wait; past that a call ends with `limit`.
        """
        sink = None if audit is None else lambda line: _write(audit, line)
        listed = list(functions)
        if not all(isinstance(each, Function) for each in listed):
            raise TypeError("each of `functions` must be decorated with @toolmoat.function")
        callbacks = (sink, secrets, conversation_store)
        definitions = [each._definition for each in listed]
        self._native = _native.Host(native(policy), callbacks, definitions, (running, waiting), cache_dir)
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
        self._native.decide(id, True)

    def reject(self, id: str) -> None:
        """Refuses a waiting request."""
        self._native.decide(id, False)

    def reload(self: Self, policy: Policy | StrPath) -> Self:
        """A new host for `policy`, with this one's settings. This host and its tenants keep the old policy."""
        return self._around(self._native.reload(native(policy)))

    def _around(self: Self, host: _native.Host) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, _native=host)
        return other

    def _start(
        self, tool: str, arguments: Arguments, wake: Callable[[], object], listener: Listener
    ) -> _native.Pending:
        if isinstance(arguments, str):
            text = arguments.strip() or "{}"
        else:
            text = json.dumps(dict(arguments or {}), allow_nan=False)
        try:
            return self._native.start(tool, text, wake, listener is not None, self._approver is not None)
        except ValueError:
            # A model wrote this. As a string it fails the tool's schema, which is an outcome and is logged.
            as_string = json.dumps(text.encode(errors="replace").decode())
            return self._native.start(tool.encode(errors="replace").decode(), as_string, wake, False, False)


def _write(audit: Callable[[dict[str, Any]], object], line: str) -> None:
    result = audit(json.loads(line))
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError("nothing would await an async `audit`, so its records would be lost; use a plain function")


def poll(pending: _native.Pending, listener: Listener) -> Outcome | None:
    outcome, reports = pending.poll()
    if listener is not None:
        for done, total, message in reports:
            listener(Progress(done=done, total=total, message=message))
    return None if outcome is None else _outcome.parse(outcome)
