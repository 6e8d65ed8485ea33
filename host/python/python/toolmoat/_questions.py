"""Answers what a running call needs from its caller, in blocking code and under asyncio."""

import asyncio
import contextvars
import functools
import inspect
import json
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

from . import _conversation, _native
from ._conversation import Approver

Result = TypeVar("Result")


def ask(approver: Approver | None, question: _native.Question) -> None:
    """Asks on the calling thread, where `input` and Ctrl-C work."""
    _decide(question, _settled(_request(approver, question)()))


async def ask_async(approver: Approver | None, question: _native.Question) -> None:
    _decide(question, await _without_blocking(_request(approver, question)))


def _request(approver: Approver | None, question: _native.Question) -> Callable[[], object]:
    assert approver is not None
    return functools.partial(approver, _conversation.approval_request(json.loads(question.text)))


def _decide(question: _native.Question, verdict: object) -> None:
    # A true value is not enough, because "no" is one.
    if verdict is not None and not isinstance(verdict, bool):
        raise TypeError(f"an approver must return True, False or None, not a value of type {type(verdict).__name__}")
    question.answer(json.dumps(verdict))


def _settled(result: object) -> object:
    async def wait(awaitable: Awaitable[object]) -> object:
        return await awaitable

    return asyncio.run(wait(result)) if inspect.isawaitable(result) else result


async def _without_blocking(work: Callable[[], object]) -> object:
    result = work() if inspect.iscoroutinefunction(work) else await asyncio.wrap_future(_in_thread(work))
    return await result if inspect.isawaitable(result) else result


def _in_thread(work: Callable[[], Result]) -> Future[Result]:
    """Runs `work` on a new thread. A few people who are slow to answer would fill the loop's own pool."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except StopIteration as error:
                # An asyncio future cannot hold this one, and would never finish.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="toolmoat", daemon=True).start()
    return future
