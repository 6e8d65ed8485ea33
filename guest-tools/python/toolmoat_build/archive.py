"""Keeps the standard library and the installed packages in memory, since a component has none of their files.

An import inside a function, a codec, an entry point and `importlib.resources` then work during a call.
"""

import contextlib
import importlib.abc
import importlib.metadata
import io
import marshal
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any

from . import OWN, PROJECT

#: The toolchain, and the parts of the standard library that need a terminal or a desktop.
LEFT_OUT = re.compile(
    r"(componentize_py|pip|setuptools|pkg_resources|_distutils_hack|site-packages|config|ensurepip|venv|idlelib"
    r"|tkinter|turtle|turtledemo|curses|_pyrepl|pydoc_data)(-.*|\.py)?"
)
NOT_NEEDED = (".pyc", ".pyi", ".so", ".a", ".c", ".h", ".pyx", "/RECORD")
#: The largest file that is kept.
MAX_FILE = 8 << 20


def walk(root: str, inside: str = "") -> Iterator[tuple[str, str]]:
    """Each file beneath `root`, as its name there and its path."""
    for entry in sorted(os.scandir(os.path.join(root, inside)), key=lambda entry: entry.name):
        if entry.name == "__pycache__" or entry.name.startswith(".") or not inside and LEFT_OUT.fullmatch(entry.name):
            continue
        if entry.is_dir():
            yield from walk(root, f"{inside}{entry.name}/")
        else:
            yield inside + entry.name, entry.path


def libraries() -> dict[str, str]:
    """The path of each file of the libraries, by its name. An earlier directory of `sys.path` wins."""
    roots = [root for root in sys.path if root + "/" not in (PROJECT, OWN) and os.path.isdir(root)]
    return {name: path for root in reversed(roots) for name, path in walk(root)}


class Archive(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Finds modules, distributions and resources in a zip file in memory."""

    def __init__(self, files: dict[str, str], precompiles: Callable[[str], bool]) -> None:
        """Modules of the top-level packages that `precompiles` accepts are kept compiled, so they load sooner."""
        self.paths = {
            name: path
            for name, path in files.items()
            if not name.endswith(NOT_NEEDED) and os.path.getsize(path) <= MAX_FILE
        }
        self.compiled: dict[str, bytes] = {}
        loaded = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            for name, path in self.paths.items():
                with open(path, "rb") as file:
                    contents = file.read()
                packed.writestr(name, contents)
                top = name.partition("/")[0].removesuffix(".py")
                is_installed = top not in sys.stdlib_module_names
                if name.endswith(".py") and path not in loaded and is_installed and precompiles(top):
                    # A package may ship a template, or a module for another Python, that it never imports.
                    with contextlib.suppress(SyntaxError, ValueError):
                        self.compiled[name] = marshal.dumps(compile(contents, path, "exec", dont_inherit=True))
        opened = zipfile.ZipFile(buffer)
        # A path in it has no text form without this.
        opened.filename = "libraries.zip"
        self.root = zipfile.Path(opened)
        self.distributions = [it for it in self.root.iterdir() if it.name.endswith(".dist-info")]

    def install(self) -> None:
        """Takes the place of the finder that searches directories, which in a call would be the workspace's."""
        sys.meta_path[:] = [self if finder is PathFinder else finder for finder in sys.meta_path]
        for name, module in list(sys.modules.items()):
            spec = getattr(module, "__dict__", {}).get("__spec__")
            if spec and name.replace(".", "/") + "/__init__.py" in self.paths:
                spec.loader = self

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = fullname.replace(".", "/")
        for name, is_package in ((f"{stem}/__init__.py", True), (f"{stem}.py", False)):
            if name in self.paths:
                spec = ModuleSpec(fullname, self, origin=self.paths[name], loader_state=name, is_package=is_package)
                spec.has_location = True
                return spec
        return ModuleSpec(fullname, None, is_package=True) if self.root.joinpath(stem).is_dir() else None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        exec(self._code(module.__spec__.loader_state), vars(module))

    def _code(self, name: str) -> CodeType:
        if name in self.compiled:
            code: CodeType = marshal.loads(self.compiled[name])
            return code
        return compile(self.root.joinpath(name).read_bytes(), self.paths[name], "exec", dont_inherit=True)

    def find_distributions(self, context: Any) -> Iterator[importlib.metadata.Distribution]:  # noqa: ANN401
        """For `importlib.metadata`: versions and entry points."""
        wanted = context.name and re.sub(r"[-_.]+", "_", context.name).lower()
        for directory in self.distributions:
            if not wanted or directory.name.partition("-")[0].replace(".", "_").lower() == wanted:
                yield importlib.metadata.PathDistribution(directory)

    def get_data(self, path: str) -> bytes:
        """For `pkgutil.get_data`. `path` starts with the directory that was mounted during the build."""
        return self.root.joinpath(path.split("/", 2)[-1]).read_bytes()

    def get_resource_reader(self, fullname: str) -> "Resources":
        """For `importlib.resources`."""
        stem = fullname.replace(".", "/")
        return Resources(self.root.joinpath(stem.rpartition("/")[0] if f"{stem}.py" in self.paths else stem))


class Resources:
    def __init__(self, directory: zipfile.Path) -> None:
        self.directory = directory

    def files(self) -> zipfile.Path:
        return self.directory
