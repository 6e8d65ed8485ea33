"""Checks what is handed to the host. The bindings crash on a value of the wrong type, where a tool expects an error."""

import os

Word = str | os.PathLike[str]


def word(value: Word) -> str:
    """A path, or a word of a command line."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str):
        raise TypeError(f"{value!r} must be a string or a path; convert it with `str`")
    # Raises on a lone surrogate.
    text.encode()
    return text


def payload(value: str | bytes) -> bytes:
    """The contents of a file, or a program's input."""
    return value.encode() if isinstance(value, str) else bytes(memoryview(value))
