"""The exceptions of this package."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._outcome import Outcome


class Error(Exception):
    """The base of the others."""


class LoadError(Error):
    """A policy, a host, a tenant or a conversation could not be made, or the conversation store refused or failed.

    `kind` is `policy`, `ceiling`, `component`, `lock`, `workspace`, `secret`, `audit`, `conversation` or `system`.
    """

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.kind)


class CallError(Error):
    """A call did not succeed. The message is safe to show to the model."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.text)
        self.outcome = outcome

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.outcome,)


class Denied(CallError, PermissionError):
    """The policy does not allow what the call needed."""


class LimitExceeded(CallError):
    """The call ran out of time, memory or another budget."""
