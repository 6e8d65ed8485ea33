"""What the blocking host and the asyncio host share: everything but the way to wait."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from . import _native, _outcome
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
        running: int = 64,
        waiting: int = 1024,
        cache_dir: StrPath | None = None,
    ) -> None:
        """Loads a policy, or the policy file at a path. Raises `LoadError` if anything in it cannot be used.

        `audit(record)` takes the place of the log file. It is called on the host's threads, and an exception in it
        fails the call. `secrets(tenant, name)` is asked before the variables and files that the policy names.
        At most `running` calls run at once and `waiting` more wait; past that a call ends with `limit`.
        """
        sink = None if audit is None else lambda line: _write(audit, line)
        self._native = _native.Host(native(policy), sink, secrets, (running, waiting), cache_dir)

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
            return self._native.start(tool, text, wake, listener is not None)
        except ValueError:
            # A model wrote this. As a string it fails the tool's schema, which is an outcome and is logged.
            as_string = json.dumps(text.encode(errors="replace").decode())
            return self._native.start(tool.encode(errors="replace").decode(), as_string, wake, False)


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
