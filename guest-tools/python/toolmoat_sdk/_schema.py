"""Derives a JSON Schema from a type annotation, with the function that builds such a value from JSON.

The SDK for components and the host's Python package share this file, so it imports neither.
"""

import dataclasses
import enum
import inspect
import json
import re
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

JSON_TYPES: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}
SUPPORTED = "str, int, float, bool, Literal, an Enum, list[T], dict[str, T], T | None or a dataclass"
NO_DEFAULT = inspect.Parameter.empty


class Shape(NamedTuple):
    schema: dict[str, Any]
    #: Takes JSON that the host has checked against `schema`.
    load: Callable[[Any], Any]


class Field(NamedTuple):
    name: str
    annotation: object
    default: object = NO_DEFAULT
    description: str | None = None


@dataclasses.dataclass(frozen=True)
class Shaper:
    """An argument that may be `None` is left out instead, so that each has one `type`. A result holds `null`."""

    is_input: bool
    enclosing: tuple[object, ...] = ()

    def of(self, annotation: object) -> Shape:
        origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is Annotated:
            return self._annotated(inner[0], inner[1:])
        if origin is Literal:
            return _choice(inner, lambda value: value)
        if origin in (typing.Union, types.UnionType) and len(inner) == 2 and types.NoneType in inner:
            shape = self.of(next(it for it in inner if it is not types.NoneType))
            return shape if self.is_input else Shape({"anyOf": [shape.schema, {"type": "null"}]}, shape.load)
        if origin is list and inner:
            item = self.of(inner[0])
            return Shape({"type": "array", "items": item.schema}, lambda items: [item.load(it) for it in items])
        if origin is dict and inner[:1] == (str,):
            entry = self.of(inner[1])
            schema = {"type": "object", "additionalProperties": entry.schema}
            return Shape(schema, lambda entries: {key: entry.load(it) for key, it in entries.items()})
        if annotation in (Any, object):
            return Shape({}, lambda value: value)
        if isinstance(annotation, type):
            if annotation in JSON_TYPES:
                return Shape({"type": JSON_TYPES[annotation]}, annotation)
            if issubclass(annotation, enum.Enum):
                return _choice([member.value for member in annotation], annotation)
            if dataclasses.is_dataclass(annotation):
                return self._dataclass(annotation)
        raise TypeError(f"{annotation!r} has no JSON Schema; use {SUPPORTED}")

    def record(self, fields: Iterable[Field], build: Callable[..., Any]) -> Shape:
        """An object, whose fields `build` takes as keyword arguments."""
        properties, loads, required = {}, {}, []
        absent: dict[str, None] = {}
        for name, annotation, default, description in fields:
            schema, loads[name] = self.of(annotation)
            properties[name] = schema | ({"description": description} if description else {})
            if not self.is_input or (default is NO_DEFAULT and not _may_be_none(annotation)):
                required.append(name)
            elif default is NO_DEFAULT:
                absent[name] = None
            elif default is not None:
                properties[name]["default"] = json.loads(to_json(default))
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        return Shape(schema, lambda given: build(**absent | {name: loads[name](it) for name, it in given.items()}))

    def _annotated(self, annotation: object, notes: Iterable[object]) -> Shape:
        schema, load = self.of(annotation)
        for note in notes:
            schema |= {"description": note} if isinstance(note, str) else note if isinstance(note, dict) else {}
        return Shape(schema, load)

    def _dataclass(self, kind: type) -> Shape:
        if kind in self.enclosing:
            raise TypeError(f"{kind.__name__} contains itself, which a tool's schema may not")
        hints = typing.get_type_hints(kind, include_extras=True)
        chosen = [it for it in dataclasses.fields(kind) if it.init or not self.is_input]
        fields = [Field(it.name, hints[it.name], _default(it)) for it in chosen]
        return Shaper(self.is_input, (*self.enclosing, kind)).record(fields, kind)


def parameters(function: Callable[..., object], hints: Mapping[str, Any], notes: Mapping[str, str]) -> list[Field]:
    fields = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{name!r} of {function.__name__} must be a named parameter with a type annotation")
        fields.append(Field(name, hints[name], parameter.default, notes.get(name)))
    return fields


def read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The text without its `Args:` section, and the entries of that section."""
    section = re.search(r"^Args:\n((?:[ \t]+.*\n?|\n)*)", docstring, re.MULTILINE)
    if section is None:
        return docstring, {}
    parts = re.split(r"^(\w+)(?: \(.*?\))?:", inspect.cleandoc("\n" + section[1]), flags=re.MULTILINE)
    notes = {name: " ".join(text.split()) for name, text in zip(parts[1::2], parts[2::2], strict=True)}
    return (docstring[: section.start()] + docstring[section.end() :]).strip(), notes


def to_json(value: object) -> str:
    return sendable(json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False))


def _plain(value: object) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"a {type(value).__name__} has no JSON form; return text, numbers, lists, dicts or dataclasses")


def sendable(text: str) -> str:
    """A lone surrogate has no UTF-8 form, and cannot be passed to the host."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _choice(values: Iterable[object], load: Callable[[Any], Any]) -> Shape:
    listed = list(values)
    kinds = {JSON_TYPES.get(type(value)) for value in listed}
    if len(kinds) != 1 or None in kinds:
        raise TypeError(f"the choices {listed!r} must be all strings or all numbers")
    return Shape({"type": kinds.pop(), "enum": listed}, load)


def _default(field: dataclasses.Field[object]) -> object:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return NO_DEFAULT if field.default is dataclasses.MISSING else field.default


def _may_be_none(annotation: object) -> bool:
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _may_be_none(inner[0])
    return origin in (typing.Union, types.UnionType) and types.NoneType in inner
