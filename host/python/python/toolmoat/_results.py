"""The arguments and results of the three built-in tools that hosts offer by name."""

import base64
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._outcome import Outcome
from ._policy import StrPath


@dataclass(frozen=True, kw_only=True)
class CommandResult:
    """What a command left behind. A non-zero exit is a result, not an exception."""

    exit_code: int
    stdout: str
    stderr: str
    truncated: bool


@dataclass(frozen=True, kw_only=True)
class Response:
    """An HTTP response, of any status. `url` is the one after redirects, and `body` is bytes if it is not text."""

    status: int
    url: str
    headers: dict[str, str]
    body: str | bytes
    truncated: bool


def read_arguments(path: StrPath, offset: int | None, limit: int | None) -> dict[str, Any]:
    return _given(path=os.fspath(path), offset=offset, limit=limit)


def command_arguments(argv: Sequence[StrPath], stdin: str | None, cwd: StrPath | None) -> dict[str, Any]:
    if isinstance(argv, str):
        raise TypeError("argv is a list of words, as there is no shell to split a string: ['git', 'status']")
    return _given(argv=[os.fspath(word) for word in argv], stdin=stdin, cwd=None if cwd is None else os.fspath(cwd))


def command_result(outcome: Outcome) -> CommandResult:
    data = outcome.raise_for_status().structured or {}
    return CommandResult(
        exit_code=data["exit_code"], stdout=data["stdout"], stderr=data["stderr"], truncated=outcome.truncated
    )


def request_arguments(
    url: str, method: str, headers: Mapping[str, str] | None, body: str | bytes | None
) -> dict[str, Any]:
    arguments = _given(url=url, method=method, headers=None if headers is None else dict(headers), body=body)
    if isinstance(body, bytes):
        arguments.update(body=base64.b64encode(body).decode(), body_is_base64=True)
    return arguments


def response(outcome: Outcome) -> Response:
    data = outcome.raise_for_status().structured or {}
    body = base64.b64decode(data["body"]) if data.get("body_is_base64") else data["body"]
    return Response(
        status=data["status"], url=data["url"], headers=data["headers"], body=body, truncated=outcome.truncated
    )


def _given(**arguments: object) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
