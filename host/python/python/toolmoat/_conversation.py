"""Conversations, their store, and the approvals that they ask for."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True, kw_only=True)
class Read:
    """A read that gave a conversation a label: `untrusted` or `sensitive`."""

    label: str
    target: str


@dataclass(frozen=True, kw_only=True)
class ConversationInfo:
    """What is stored about one conversation."""

    name: str
    tenant: str | None
    vars: dict[str, str]
    labels: list[str]
    reads: list[Read]


@dataclass(frozen=True, kw_only=True)
class ApprovalRequest:
    """An effect that waits for a person. `str(request)` is the whole question, redacted and harmless to print.

    `target` and `detail` are the effect as the host will carry it out, and `reads` are the reads that made it ask.
    `expires` is in seconds since 1970.
    """

    id: str
    conversation: str
    tenant: str | None
    tool: str
    call_id: str
    capability: str
    target: str
    detail: str
    reason: str
    reads: list[Read]
    expires: int
    prompt: str = field(repr=False)

    def __str__(self) -> str:
        return self.prompt


Approver = Callable[[ApprovalRequest], Awaitable[bool | None] | bool | None]
"""Answers `True` to approve, `False` to reject, or `None` to leave the request for `Host.approve` or `Host.reject`."""


class ConversationStore(Protocol):
    """Keeps labels and approvals where replicas can share them.

    The methods are plain functions, called on the host's threads. An exception in one fails the call that needed it.
    """

    def get(self, key: str, /) -> str | None:
        """The value of `key`, or `None` if it has none."""

    def compare_and_swap(self, key: str, old: str | None, new: str | None, /) -> bool:
        """In one atomic step, sets `key` to `new` if its value is `old`, and says whether it did. `None` is absent."""

    def keys(self, prefix: str, /) -> Sequence[str]:
        """Every key that starts with `prefix`."""


def approval_request(fields: dict[str, Any]) -> ApprovalRequest:
    return ApprovalRequest(**_with_reads(fields))


def conversation_info(fields: dict[str, Any]) -> ConversationInfo:
    return ConversationInfo(**_with_reads(fields))


def _with_reads(fields: dict[str, Any]) -> dict[str, Any]:
    return {**fields, "reads": [Read(**read) for read in fields["reads"]]}
