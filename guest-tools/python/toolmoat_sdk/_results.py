"""Turns what a tool returned or raised into what the host receives."""

import dataclasses
import sys
import traceback
from typing import Literal
from urllib.error import HTTPError, URLError

from wit_world.exports import tools as wit
from wit_world.imports import context

from ._schema import sendable, to_json

Kind = Literal["invalid-arguments", "not-found", "conflict", "unavailable", "failed"]


class ToolError(Exception):
    """A failed call. The message is for the model, and should give the cause and the next step.

    Whether a call counts as denied, or as over a limit, is the host's decision alone.
    """

    def __init__(self, message: str, kind: Kind = "failed") -> None:
        super().__init__(message)
        self.kind = kind


@dataclasses.dataclass(frozen=True)
class Image:
    """A picture for a tool to return. `media_type` is such as `image/png`, and `data` is the file, not base64."""

    media_type: str
    data: bytes


def output(value: object) -> wit.Output:
    if value is None:
        return wit.Output([], None, None)
    if isinstance(value, str):
        return wit.Output([wit.Content_Text(sendable(value))], None, None)
    if isinstance(value, Image):
        return wit.Output([wit.Content_Image(wit.Image(value.media_type, value.data))], None, None)
    text = to_json(value)
    return wit.Output([], text, None) if text.startswith("{") else wit.Output([wit.Content_Text(text)], None, None)


def failure(error: Exception) -> wit.Failure:
    extra = None
    if isinstance(error, ToolError):
        kind, message = error.kind, str(error)
    else:
        ordinary, message = _ordinary_kind(error), f"{type(error).__name__}: {error}"
        kind, extra = ordinary or "failed", None if ordinary else '{"uncaught": true}'
        context.log(context.Level.WARN if ordinary else context.Level.ERROR, sendable(message + _places(error)))
    known = wit.FailureKind.__members__.get(kind.upper().replace("-", "_"), wit.FailureKind.FAILED)
    return wit.Failure(known, sendable(message), extra)


def _places(error: Exception) -> str:
    """Not `format_exc`, which would look for the source files in the workspace. The build mounts the project at /0."""
    frames = [(at.f_code, line) for at, line in traceback.walk_tb(error.__traceback__)]
    return "".join(f"\n  {code.co_filename.removeprefix('/0/')}:{line} in {code.co_name}" for code, line in frames)


def _ordinary_kind(error: Exception) -> Kind | None:
    """The kind of a failure of a file or a request. Any other exception is a fault of the tool."""
    httpx = sys.modules.get("httpx")
    if isinstance(error, HTTPError):
        return _status_kind(error.code)
    if httpx and isinstance(error, httpx.HTTPStatusError):
        return _status_kind(error.response.status_code)
    if isinstance(error, URLError) or (httpx and isinstance(error, httpx.HTTPError)):
        return "unavailable"
    if isinstance(error, FileNotFoundError):
        return "not-found"
    if isinstance(error, FileExistsError):
        return "conflict"
    return "failed" if isinstance(error, OSError) else None


def _status_kind(status: int) -> Kind:
    if status in (404, 410):
        return "not-found"
    return "unavailable" if status in (408, 429) or status >= 500 else "failed"
