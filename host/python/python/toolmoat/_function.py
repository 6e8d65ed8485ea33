"""The embedder's own functions as tools."""

import dataclasses
import functools
import inspect
import json
import typing
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, overload

from . import _native
from ._schema import Shaper, parameters, read_docstring

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Context:
    """The call that a function serves. A parameter with this annotation gets it, and the model never sees it."""

    def __init__(self, native: _native.Context) -> None:
        self._native = native

    @property
    def tenant(self) -> str | None:
        return self._native.tenant()

    @property
    def conversation(self) -> str:
        return self._native.conversation()

    @property
    def call_id(self) -> str:
        return self._native.call_id()

    @property
    def cancelled(self) -> bool:
        """Whether the call has ended. A plain function cannot be interrupted, so one that runs long should look."""
        return self._native.cancelled()

    def var(self, name: str) -> str | None:
        """The value of one of the conversation's variables."""
        return self._native.var(name)

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Tells the caller how far the function has come."""
        self._native.progress(done, total, message)


class Function(Generic[Parameters, Result]):
    """What `function` makes. Calling it calls the original, past the host and its policy."""

    def __init__(self, original: Callable[Parameters, Result], name: str | None, hints: dict[str, object]) -> None:
        functools.update_wrapper(self, original)
        self._original = original
        self.name: str = name or original.__name__
        description, notes = read_docstring(inspect.getdoc(original) or self.name)
        types = typing.get_type_hints(original, include_extras=True)
        fields = parameters(original, types, notes)
        self._contexts = [field.name for field in fields if field.annotation is Context]
        self._arguments = Shaper(is_input=True).record([it for it in fields if it.annotation is not Context], dict)
        returned = types.get("return")
        output = Shaper(is_input=False).of(returned).schema if dataclasses.is_dataclass(returned) else None
        schemas = {"input_schema": self._arguments.schema, "output_schema": output}
        self._definition = json.dumps({"name": self.name, "description": description, **schemas, **hints})

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return self._original(*args, **kwargs)

    def _bind(self, arguments: dict[str, Any], context: Context) -> Callable[[], object]:
        original: Callable[..., object] = self._original
        return functools.partial(original, **self._arguments.load(arguments), **dict.fromkeys(self._contexts, context))


class _Decorator(typing.Protocol):
    def __call__(self, original: Callable[Parameters, Result], /) -> Function[Parameters, Result]: ...


@overload
def function(original: Callable[Parameters, Result], /) -> Function[Parameters, Result]: ...
@overload
def function(
    *,
    name: str | None = None,
    title: str | None = None,
    read_only: bool = False,
    destructive: bool = False,
    idempotent: bool = False,
) -> _Decorator: ...
def function(
    original: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    read_only: bool = False,
    destructive: bool = False,
    idempotent: bool = False,
) -> object:
    """Makes a tool of a typed function, plain or async, for `Host(policy, functions=[...])`.

    The annotations give the schemas, and the docstring and its `Args:` give the descriptions. `read_only`,
    `destructive` and `idempotent` are hints to the model's client: only the policy's `calls` count for the flow rules.
    The function's own code is trusted, and is not confined.
    """
    hints: dict[str, object] = {
        "title": title,
        "read_only": read_only,
        "destructive": destructive,
        "idempotent": idempotent,
    }

    def decorate(original: Callable[..., Any]) -> object:
        return Function(original, name, hints)

    return decorate if original is None else decorate(original)
