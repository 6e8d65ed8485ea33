"""Policies."""

from __future__ import annotations

import os

from . import _native

StrPath = str | os.PathLike[str]


class Policy:
    """What tools there are and what each may touch. Each way to make one raises `LoadError` if it is not valid."""

    def __init__(self, native: _native.Policy) -> None:
        self._native = native

    @classmethod
    def from_file(cls, path: StrPath) -> Policy:
        """Reads a policy file."""
        return cls(_native.Policy.from_file(path))

    @classmethod
    def from_toml(cls, text: str, directory: StrPath = ".") -> Policy:
        """Reads the text of a policy as if it were a file in `directory`."""
        return cls(_native.Policy.from_toml(text, directory))

    @classmethod
    def read_only(cls, directory: StrPath = ".") -> Policy:
        """The default policy: the file tools, read-only, on `directory`."""
        return cls(_native.Policy.read_only(directory))


def native(policy: Policy | StrPath) -> _native.Policy:
    return (policy if isinstance(policy, Policy) else Policy.from_file(policy))._native
