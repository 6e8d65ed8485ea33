"""Stands in for the generated bindings outside a component, so that a unit test can import a tool and call it.

The workspace is the current directory. No policy applies and nothing is redacted. Whatever else needs the host raises
an error that says so.
"""

import codecs
import dataclasses
import importlib.abc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import NoReturn

IN_COMPONENT = sys.platform == "wasi"


@dataclasses.dataclass
class Err(Exception):
    value: object


@dataclasses.dataclass
class Refusal:
    value: str


class NotFound(Refusal): ...


class NotAFile(Refusal): ...


class NeedsHost:
    """Any other name of the bindings. It can stand in an annotation, and cannot be called."""

    def __init__(self, *_: object, **__: object) -> NoReturn:
        raise RuntimeError(f"{type(self).__name__} needs the host; mock it, or test the built component")


class Text:
    def __init__(self, data: bytes) -> None:
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self.label = "utf-16" if is_wide else None if b"\0" in data else "utf-8-sig"
        self.rest = data.decode(self.label or "latin-1", errors="replace")

    def encoding(self) -> str | None:
        return self.label

    def read(self, count: int) -> str:
        piece, self.rest = self.rest[:count], self.rest[count:]
        return piece


class View:
    def open_text(self, path: str) -> nullcontext[Text]:
        with _as_refusal():
            return nullcontext(Text(Path(path).read_bytes()))

    def replace(self, path: str, contents: bytes, expected: object) -> None:
        with _as_refusal():
            Path(path).write_bytes(contents)


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kinds = {FileNotFoundError: NotFound, IsADirectoryError: NotAFile}
        raise Err(kinds.get(type(error), Refusal)(str(error))) from None


def _nothing(*_: object) -> None:
    return None


BINDINGS: dict[str, dict[str, object]] = {
    "componentize_py_types": {"Err": Err},
    "wit_world.exports": {"Tools": object},
    "wit_world.exports.tools": {"Definition": _nothing},
    "wit_world.imports.commands": {"Output": SimpleNamespace},
    "wit_world.imports.context": {"limit": _nothing, "progress": _nothing, "redact": str, "time_left": lambda: 30_000},
    "wit_world.imports.workspace": {
        "open": lambda: nullcontext(View()),
        "Error_NotFound": NotFound,
        "Error_NotAFile": NotAFile,
        "Expected_Anything": _nothing,
    },
}


class Bindings(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_ours = fullname.partition(".")[0] in ("wit_world", "componentize_py_types")
        return ModuleSpec(fullname, self, is_package=fullname.count(".") < 2) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        def missing(name: str) -> type:
            if name.startswith("__"):
                raise AttributeError(name)
            return type(f"{module.__name__.rpartition('.')[2]}.{name}", (NeedsHost,), {})

        vars(module).update(BINDINGS.get(module.__name__, {}))
        if not hasattr(module, "__path__") or module.__name__ == "componentize_py_types":
            vars(module)["__getattr__"] = missing


if not IN_COMPONENT:
    sys.meta_path.insert(0, Bindings())
