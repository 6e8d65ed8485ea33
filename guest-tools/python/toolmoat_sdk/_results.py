"""Turns what a tool returned or raised into what the host receives."""

import dataclasses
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
    if isinstance(error, ToolError):
        kind, message = error.kind, str(error)
    else:
        kind, message = _kind(error), f"{type(error).__name__}: {error}"
        # Not `format_exc`, which would look for the source files in the workspace.
        frames = traceback.walk_tb(error.__traceback__)
        places = "".join(f"\n  {at.f_code.co_filename}:{line} in {at.f_code.co_name}" for at, line in frames)
        context.log(context.Level.ERROR, sendable(message + places))
    known = wit.FailureKind.__members__.get(kind.upper().replace("-", "_"), wit.FailureKind.FAILED)
    return wit.Failure(known, sendable(message), None)


def _kind(error: Exception) -> Kind:
    if isinstance(error, HTTPError):
        return "not-found" if error.code in (404, 410) else "unavailable" if error.code >= 500 else "failed"
    if isinstance(error, URLError):
        return "unavailable"
    if isinstance(error, FileNotFoundError):
        return "not-found"
    return "conflict" if isinstance(error, FileExistsError) else "failed"
