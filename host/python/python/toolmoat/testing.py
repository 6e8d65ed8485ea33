"""Tests and fuzzes a tool against the real host, in a throwaway workspace and with scripted HTTP and commands.

>>> with Kit("weather.wasm", grant='read = ["."]', files={"city.txt": "Oslo"}) as kit:
...     kit.call("forecast", {"path": "city.txt"}).assert_ok().assert_text("Oslo")
...     kit.fuzz(200).assert_clean()
"""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pprint import pformat
from typing import Any

from . import _native, _outcome
from ._base import Arguments, arguments_text
from ._outcome import Outcome
from ._policy import StrPath
from ._tool import Tool

__all__ = ["Effect", "Finding", "Kit", "Output", "Reply", "Report", "Request", "Run"]


class Kit:
    """A component in its throwaway world. Calls take turns, and share the workspace."""

    def __init__(
        self,
        component: StrPath,
        *,
        grant: str | None = None,
        policy: StrPath | None = None,
        timeout: float | None = None,
        files: Mapping[str, str | bytes] | None = None,
        replies: Mapping[str, str | Reply] | None = None,
        commands: Mapping[str, str | Output] | None = None,
    ) -> None:
        """Makes the world, and loads a `.wasm` file or `builtin:NAME`.

        `grant` is the lines of the component's table, such as `read = ["."]`. `policy` is a file to take them from
        instead, whose workspace, log and secrets are not used. `timeout`, in seconds, replaces the grant's.
        `replies` answer permitted requests by the start of the URL. The longest match wins, and no match is a 404.
        `commands` answer permitted commands by their first words. Any other really runs, except while fuzzing.
        """
        settings = {
            "component": os.fspath(component),
            "grant": grant,
            "policy": None if policy is None else os.fspath(policy),
            "seconds": timeout,
            "files": {path: _base64(contents) for path, contents in (files or {}).items()},
            "replies": {url: _reply_fields(reply) for url, reply in (replies or {}).items()},
            "commands": {words: _output_fields(output) for words, output in (commands or {}).items()},
        }
        self._native = _native.Kit(json.dumps(settings))

    @property
    def tools(self) -> list[Tool]:
        """The tools that the grant exposes."""
        return [Tool(**fields) for fields in json.loads(self._native.tools())]

    @property
    def workspace(self) -> Path:
        """The throwaway workspace, for a test to look at what a call wrote."""
        return Path(self._native.workspace())

    def call(self, tool: str, arguments: Arguments = None) -> Run:
        """Calls a tool, and returns what it answered and what it did."""
        outcome, text = self._native.call(tool, arguments_text(arguments))
        seen = json.loads(text)
        requests = [Request(**{**fields, "body": base64.b64decode(fields["body"])}) for fields in seen["requests"]]
        return Run(_outcome.parse(outcome), [Effect(**fields) for fields in seen["effects"]], requests)

    def fuzz(self, runs: int = 1000, *, seed: int = 0) -> Report:
        """Fuzzes every tool with `runs` calls. The same seed gives the same cases. It resets the workspace."""
        return _report(self._native.fuzz(runs, seed))

    def replay(self, case: str) -> Report:
        """Plays the `case` of a finding, or one that `toolmoat fuzz` saved, and reports what it finds now."""
        return _report(self._native.replay(case))

    def close(self) -> None:
        """Removes the world."""
        self._native.close()

    def __enter__(self) -> Kit:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class Reply:
    """A scripted HTTP response."""

    status: int = 200
    body: str | bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200) -> Reply:
        """A response with a JSON body."""
        return cls(status, json.dumps(value), {"Content-Type": "application/json"})


@dataclass(frozen=True)
class Output:
    """What a scripted command answers."""

    exit_code: int = 0
    stdout: str = ""


@dataclass(frozen=True)
class Effect:
    """A change, a command or a request that the host allowed."""

    capability: str
    target: str
    rule: str


@dataclass(frozen=True)
class Request:
    """A request as the server received it. The names of its headers are in lower case."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class Run:
    """What a call answered and what it did. Each assertion returns the run, and shows all of it when it fails."""

    outcome: Outcome
    effects: list[Effect]
    requests: list[Request]

    def assert_ok(self) -> Run:
        """The call succeeded and was denied nothing."""
        return self._expect(self.outcome.ok and not self.outcome.denials, "success with no denial")

    def assert_status(self, status: str) -> Run:
        """The call ended with `status`."""
        return self._expect(self.outcome.status == status, f"the status {status}")

    def assert_text(self, words: str) -> Run:
        """The text of the result holds `words`."""
        return self._expect(words in self.outcome.text, f"{words!r} in the text")

    def assert_structured(self, value: Mapping[str, Any]) -> Run:
        """The structured result is `value`."""
        return self._expect(self.outcome.structured == value, f"the result {value!r}")

    def assert_denied(self, words: str) -> Run:
        """The host denied something whose target holds `words`."""
        return self._expect(any(words in denial.target for denial in self.outcome.denials), f"a denial of {words!r}")

    def assert_effect(self, words: str) -> Run:
        """The host allowed a change, a command or a request whose target holds `words`."""
        return self._expect(any(words in effect.target for effect in self.effects), f"an effect on {words!r}")

    def assert_no_effects(self) -> Run:
        """The call changed, ran and sent nothing."""
        return self._expect(not self.effects, "no effect")

    def _expect(self, holds: bool, what: str) -> Run:
        if not holds:
            raise AssertionError(f"expected {what}, got\n{pformat(self, width=120):.4000}")
        return self


@dataclass(frozen=True)
class Finding:
    """One fault. `case` is the smallest that was found to show it, as JSON text. `text` is all of it, safe to print."""

    kind: str
    tool: str
    detail: str
    case: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Report:
    """What fuzzing found. `tools` counts each tool's calls by status. `unused_grants` is advice, not a finding."""

    seed: int
    calls: int
    tools: dict[str, dict[str, int]]
    findings: list[Finding]
    unused_grants: list[str]

    def assert_clean(self) -> None:
        """Raises with every finding, if there is one."""
        if self.findings:
            found = "\n".join(finding.text for finding in self.findings)
            raise AssertionError(f"fuzzing with the seed {self.seed} found:\n{found}")


def _report(text: str) -> Report:
    fields = json.loads(text)
    return Report(**{**fields, "findings": [Finding(**finding) for finding in fields["findings"]]})


def _reply_fields(given: str | Reply) -> dict[str, object]:
    reply = Reply(body=given) if isinstance(given, str) else given
    return {"status": reply.status, "headers": dict(reply.headers), "body": _base64(reply.body)}


def _output_fields(given: str | Output) -> tuple[int, str]:
    return (0, given) if isinstance(given, str) else (given.exit_code, given.stdout)


def _base64(contents: str | bytes) -> str:
    return base64.b64encode(contents.encode() if isinstance(contents, str) else contents).decode()
