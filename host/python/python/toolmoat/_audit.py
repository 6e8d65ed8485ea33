"""A Python function, plain or async, as the host's audit sink."""

import asyncio
import functools
import inspect
import json
import threading
from collections.abc import Awaitable, Callable
from typing import Any

# The host gives up on a record after this many seconds at the latest.
TIMEOUT = 60


Audit = Callable[[dict[str, Any]], object]
AsyncAudit = Callable[[dict[str, Any]], Awaitable[object]]


def write(audit: Audit, line: str) -> None:
    result = audit(json.loads(line))
    if inspect.iscoroutine(result):
        result.close()
    # A task runs by itself. Any other awaitable does nothing until it is awaited.
    if inspect.isawaitable(result) and not asyncio.isfuture(result):
        raise TypeError("`audit` takes a plain function, and would lose these records; pass it as `audit_async`")


class AsyncSink:
    """Is called on the host's threads, and awaits `audit` on the event loop that was running when this was made."""

    def __init__(self, audit: AsyncAudit) -> None:
        self._audit, self._loop = audit, _running_loop() or _own_loop()

    def __call__(self, line: str) -> None:
        asyncio.run_coroutine_threadsafe(self._write(line), self._loop).result(TIMEOUT)

    def check_may_block(self, advice: str) -> None:
        """Raises if this thread is about to wait for a record that only its own event loop could write."""
        if self._loop is _running_loop():
            raise RuntimeError(f"this would block the event loop that `audit_async` runs on; use {advice}")

    async def _write(self, line: str) -> None:
        await asyncio.wait_for(self._audit(json.loads(line)), TIMEOUT)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@functools.cache
def _own_loop() -> asyncio.AbstractEventLoop:
    """A loop that lasts as long as the process, so that a sink can keep its connections."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="toolmoat-audit", daemon=True).start()
    return loop
