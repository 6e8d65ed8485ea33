"""What `open` lacks: a read that is already decoded and redacted, and a write that is atomic.

A path is relative to the workspace root. Pass it on as the caller typed it, so that the host can judge and log it.
"""

from collections.abc import Iterator

from componentize_py_types import Err
from wit_world.imports import workspace as wit

from ._results import Kind, ToolError
from ._words import Word, payload, word

__all__ = ["lines", "read_text", "write"]

#: How much text to ask the host for at a time.
PIECE = 256 * 1024
KINDS: dict[type, Kind] = {
    wit.Error_NotFound: "not-found",
    wit.Error_NotAFile: "invalid-arguments",
    wit.Error_Changed: "conflict",
}


def read_text(path: Word) -> str:
    """A whole text file, in whichever encoding it was saved, with its credentials redacted."""
    return "".join(_pieces(word(path)))


def lines(path: Word) -> Iterator[str]:
    """The lines of that text, each with its line feed, without holding the file in memory."""
    unfinished: list[str] = []
    for piece in _pieces(word(path)):
        *whole, rest = piece.split("\n")
        for line in whole:
            yield "".join(unfinished) + line + "\n"
            unfinished.clear()
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield last


def write(path: Word, contents: str | bytes) -> None:
    """Creates a file or replaces its contents, all at once or not at all. The directory must exist."""
    try:
        with wit.open() as view:
            view.replace(word(path), payload(contents), wit.Expected_Anything())
    except Err as error:
        raise _explain(error.value) from None


def _pieces(path: str) -> Iterator[str]:
    try:
        with wit.open() as view, view.open_text(path) as file:
            if file.encoding() is None:
                raise ToolError(f"{path!r} is not a text file", "invalid-arguments")
            while piece := file.read(PIECE):
                yield piece
    except Err as error:
        raise _explain(error.value) from None


def _explain(error: wit.Error) -> ToolError:
    return ToolError(error.value, KINDS.get(type(error), "failed"))
