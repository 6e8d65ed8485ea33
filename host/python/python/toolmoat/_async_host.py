"""The host for asyncio."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing

from . import _questions, _results
from ._base import Arguments, BaseHost, Listener, poll
from ._outcome import Outcome
from ._policy import StrPath
from ._results import CommandResult, Response


class AsyncHost(BaseHost):
    """`Host` for asyncio. Calls never block the event loop.

    Making the host does, so make it at start-up. The methods that are not `async` wait for the conversation store.
    """

    async def call(
        self, tool: str, arguments: Arguments = None, *, on_progress: Listener = None, traceparent: str | None = None
    ) -> Outcome:
        """Calls any tool with a mapping, or with JSON text as a model wrote it. Cancelling the task stops the call.

        `traceparent` names the W3C span that the call belongs to.
        """
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        started = self._start(tool, arguments, lambda: loop.call_soon_threadsafe(woken.set), on_progress, traceparent)
        tasks: list[asyncio.Task[None]] = []
        try:
            with closing(started) as pending:
                while (outcome := poll(pending, on_progress)) is None:
                    for question in pending.questions():
                        if question.context is None:
                            answering = _questions.ask_async(self._approver, question)
                        else:
                            answering = _questions.run_function_async(self._functions, question)
                        tasks.append(loop.create_task(answering))
                        tasks[-1].add_done_callback(lambda _: woken.set())
                    await woken.wait()
                    woken.clear()
                    for task in tasks:
                        if task.done():
                            task.result()
                return outcome
        finally:
            for task in tasks:
                task.cancel()

    async def read_file(self, path: StrPath, *, offset: int | None = None, limit: int | None = None) -> str:
        """The text of a file, `limit` lines from line `offset`. A text that was cut ends by saying how to go on."""
        outcome = await self.call("read_file", _results.read_arguments(path, offset, limit))
        return outcome.raise_for_status().text

    async def run_command(
        self, argv: Sequence[StrPath], *, stdin: str | None = None, cwd: StrPath | None = None
    ) -> CommandResult:
        """Runs a granted command, with no shell."""
        return _results.command_result(await self.call("run_command", _results.command_arguments(argv, stdin, cwd)))

    async def http_request(
        self,
        url: str,
        method: str = "GET",
        *,
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
    ) -> Response:
        """Sends a request to a granted URL."""
        arguments = _results.request_arguments(url, method, headers, body)
        return _results.response(await self.call("http_request", arguments))
