"""The host for blocking code."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import closing

from . import _questions, _results
from ._base import Arguments, BaseHost, Listener, poll
from ._outcome import Outcome
from ._policy import StrPath
from ._results import CommandResult, Response


class Host(BaseHost):
    """Runs tools under one policy. Threads can share it, and a call waits with the GIL released.

    The methods that are named for a tool raise `Denied`, `LimitExceeded` or `CallError` when it does not succeed.
    """

    def call(
        self, tool: str, arguments: Arguments = None, *, on_progress: Listener = None, traceparent: str | None = None
    ) -> Outcome:
        """Calls any tool with a mapping, or with JSON text as a model wrote it. Ctrl-C stops the call.

        `traceparent` names the W3C span that the call belongs to.
        """
        self._check_may_block("`AsyncHost`")
        woken = threading.Event()
        with closing(self._start(tool, arguments, woken.set, on_progress, traceparent)) as pending:
            while (outcome := poll(pending, on_progress)) is None:
                for question in pending.questions():
                    if question.context is None:
                        _questions.ask(self._approver, question)
                    else:
                        _questions.run_function(self._functions, question)
                woken.wait()
                woken.clear()
            return outcome

    def read_file(self, path: StrPath, *, offset: int | None = None, limit: int | None = None) -> str:
        """The text of a file, `limit` lines from line `offset`. A text that was cut ends by saying how to go on."""
        outcome = self.call("read_file", _results.read_arguments(path, offset, limit))
        return outcome.raise_for_status().text

    def run_command(
        self, argv: Sequence[StrPath], *, stdin: str | None = None, cwd: StrPath | None = None
    ) -> CommandResult:
        """Runs a granted command, with no shell."""
        return _results.command_result(self.call("run_command", _results.command_arguments(argv, stdin, cwd)))

    def http_request(
        self,
        url: str,
        method: str = "GET",
        *,
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
    ) -> Response:
        """Sends a request to a granted URL."""
        arguments = _results.request_arguments(url, method, headers, body)
        return _results.response(self.call("http_request", arguments))
