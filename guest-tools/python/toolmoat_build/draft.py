"""The entry module for `toolmoat dev`: a component with the libraries, and an empty slot for the author's source.

The command line fills the slot in the built file after each edit, as `host/cli/src/build/draft.rs` describes. The
source is then imported in each new instance.
"""

import ast
import contextlib
import importlib
import importlib.abc
import json
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from wit_world import exports
from wit_world.exports import tools as wit

from . import PROJECT, archive, imports

SLOT = bytearray(b" ") * (4 << 20)
SLOT[:13] = b"toolmoat-slot"


class Sources(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Finds the author's modules in the slot, which holds eight digits of length and a JSON object of files."""

    def __init__(self) -> None:
        self.files: dict[str, str] = json.loads(SLOT[8 : 8 + int(SLOT[:8])])

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] in sys.stdlib_module_names:
            return None
        stem = fullname.replace(".", "/")
        for name, is_package in ((f"{stem}/__init__.py", True), (f"{stem}.py", False)):
            if name in self.files:
                spec = ModuleSpec(fullname, self, origin=PROJECT + name, is_package=is_package)
                spec.has_location = True
                return spec
        is_namespace = any(name.startswith(stem + "/") for name in self.files) and not LIBRARIES.find_spec(fullname)
        return ModuleSpec(fullname, None, is_package=True) if is_namespace else None

    def read(self, path: str) -> str:
        return self.files[path.removeprefix(PROJECT)]

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        exec(compile(self.read(path), path, "exec", dont_inherit=True), vars(module))


class Tools(exports.Tools):
    def describe(self) -> wit.Manifest:
        sys.meta_path.insert(0, sources := Sources())
        try:
            manifest: wit.Manifest = importlib.import_module("app").Tools().describe()
            imports.import_everything(sources.read)
            return manifest
        except Exception as error:
            # Only a full build has the project's other files, which the top of a module may read.
            name = "toolmoat_needs_a_full_build" if isinstance(error, OSError) else "toolmoat_does_not_load"
            why = wit.Definition(name, imports.explain(error, FILES), '{"type": "object"}', None, True, False, None)
            return wit.Manifest([why], None)

    def call(self, name: str, arguments: str) -> wit.Output:
        sys.meta_path.insert(0, Sources())
        output: wit.Output = importlib.import_module("app").Tools().call(name, arguments)
        return output


def _import_libraries(name: str, seen: set[str]) -> None:
    """Imports what the author's module or package `name` imports now, so that no call has to."""
    seen.add(name)
    for file in [Path(PROJECT, name + ".py"), *Path(PROJECT, name).rglob("*.py")]:
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            for found in imports.imports_in(ast.parse(file.read_bytes())):
                top = found.module.partition(".")[0]
                if found.level or top in seen:
                    continue
                if Path(PROJECT, top + ".py").exists() or Path(PROJECT, top).is_dir():
                    _import_libraries(top, seen)
                else:
                    # `describe` reports it.
                    with contextlib.suppress(Exception):
                        importlib.__import__(found.module, fromlist=found.names)


FILES = archive.libraries()
importlib.import_module("toolmoat_sdk")
_import_libraries("app", {"toolmoat_sdk"})
LIBRARIES = archive.Archive(FILES, lambda _: True)
LIBRARIES.install()
