"""`tool`, which makes a tool of a function, and `export`, which offers all such tools to the host."""

import dataclasses
import inspect
import json
import re
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar, overload

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import tools as wit

from . import _results
from ._schema import Shaper, parameters, read_docstring

Function = TypeVar("Function", bound=Callable[..., object])
Need = Literal["read", "write", "commands", "http"]

# Filled while the component is built, so a call spends no time on schemas.
_definitions: list[wit.Definition] = []
_calls: dict[str, Callable[[Any], object]] = {}


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    name: str | None = None,
    title: str | None = None,
    read_only: bool = False,
    destructive: bool = False,
    idempotent: bool = False,
    needs: Need | Iterable[Need] = (),
) -> Callable[[Function], Function]: ...
def tool(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    read_only: bool = False,
    destructive: bool = False,
    idempotent: bool = False,
    needs: Need | Iterable[Need] = (),
) -> Function | Callable[[Function], Function]:
    """Makes a tool of a function, whose annotations give the schemas and whose docstring gives the descriptions.

    Args:
        name: Takes the place of the function's name.
        title: A name for people to read.
        read_only: Hints that the tool changes nothing. The policy alone decides what it can do.
        destructive: Hints that the tool may delete or overwrite something.
        idempotent: Hints that a repeated call has no further effect.
        needs: The tool is listed only under a grant that has all of these.
    """
    needed = [needs] if isinstance(needs, str) else list(needs)

    def register(function: Function) -> Function:
        called = name or function.__name__
        if not re.fullmatch(r"[A-Za-z0-9_]{1,48}", called) or called in _calls:
            raise ValueError(f"the tool {called!r} needs a name of its own, of 1 to 48 letters, digits and underscores")
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"the tool {called!r} is async; make it a plain function")
        description, notes = read_docstring(inspect.getdoc(function) or called)
        hints = typing.get_type_hints(function, include_extras=True)
        arguments = Shaper(is_input=True).record(parameters(function, hints, notes), function)
        schemas = json.dumps(arguments.schema), _output_schema(hints.get("return"))
        extra = json.dumps({"title": title, "idempotent": idempotent, "needs": needed})
        _definitions.append(wit.Definition(called, description, *schemas, read_only, destructive, extra))
        _calls[called] = arguments.load
        return function

    return register if function is None else register(function)


def export(*, wants: Mapping[str, object] | None = None) -> type[exports.Tools]:
    """The component's exports, with every `tool` that was defined or imported. Assign it to `Tools` in `app.py`.

    Args:
        wants: Any of the policy's keys `read`, `write`, `commands`, `http` and `env`, in the policy's own forms. The
            operator is shown it when adding the component. It grants nothing.
    """
    extra = json.dumps({"wants": wants})

    class Tools(exports.Tools):
        def describe(self) -> wit.Manifest:
            return wit.Manifest(_definitions, extra)

        def call(self, name: str, arguments: str) -> wit.Output:
            try:
                if name not in _calls:
                    raise _results.ToolError(f"this component has no tool called {name!r}", "not-found")
                return _results.output(_calls[name](json.loads(arguments)))
            except Exception as error:
                raise Err(_results.failure(error)) from None

    return Tools


def _output_schema(annotation: object) -> str | None:
    is_structured = dataclasses.is_dataclass(annotation) and annotation is not _results.Image
    return json.dumps(Shaper(is_input=False).of(annotation).schema) if is_structured else None
