"""Answers what a running call needs from its caller, in blocking code and under asyncio."""

import asyncio
import contextvars
import functools
import inspect
import json
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from . import _conversation, _native
from ._conversation import Approver
from ._function import Context, Function
from ._schema import to_json

Result = TypeVar("Result")


def ask(approver: Approver | None, question: _native.Question) -> None:
    """Asks on the calling thread, where `input` and Ctrl-C work."""
    _decide(question, _settled(_request(approver, question)()))


async def ask_async(approver: Approver | None, question: _native.Question) -> None:
    _decide(question, await _without_blocking(_request(approver, question)))


def run_function(functions: Mapping[str, Function[..., Any]], question: _native.Question) -> None:
    """Starts a function on a thread of its own, so that the call can end at its time limit."""

    def run() -> None:
        with _reporting(question):
            question.answer(to_json({"value": _settled(_bound(functions, question)())}))

    _in_thread(run)


async def run_function_async(functions: Mapping[str, Function[..., Any]], question: _native.Question) -> None:
    with _reporting(question):
        question.answer(to_json({"value": await _without_blocking(_bound(functions, question))}))


def _bound(functions: Mapping[str, Function[..., Any]], question: _native.Question) -> Callable[[], object]:
    call, context = json.loads(question.text), question.context
    assert context is not None
    return functions[call["name"]]._bind(call["arguments"], Context(context))


@contextmanager
def _reporting(question: _native.Question) -> Iterator[None]:
    """Makes a function's exception the call's error. The traceback is not redacted, so it is logged only to debug."""
    try:
        yield
    except Exception as error:
        logging.getLogger("toolmoat").debug("a function raised an exception", exc_info=True)
        question.answer(to_json({"error": f"{type(error).__name__}: {error}"}))
    except BaseException as error:
        question.answer(to_json({"error": f"the function was stopped by {type(error).__name__}"}))
        raise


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
