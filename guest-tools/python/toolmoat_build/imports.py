"""Finds the imports in the author's own source, and says why one failed."""

import ast
import importlib
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from . import OWN, PROJECT

GUARDS = (ast.Try, ast.If, ast.With)


class Import(NamedTuple):
    module: str
    names: list[str]
    level: int
    line: int
    #: Under `try`, `if` or `with`, so the author may expect it to fail.
    is_guarded: bool


def imports_in(node: ast.AST, is_guarded: bool = False) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        yield from (Import(alias.name, [], 0, node.lineno, is_guarded) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield Import(node.module or "", [alias.name for alias in node.names], node.level, node.lineno, is_guarded)
    for child in ast.iter_child_nodes(node):
        yield from imports_in(child, is_guarded or isinstance(node, GUARDS))


def own_modules() -> dict[str, dict[str, object]]:
    """The globals of each loaded module of the author's, by its path."""
    scopes = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    by_path = {str(scope.get("__file__")): scope for scope in scopes}
    return {path: it for path, it in by_path.items() if path.startswith(PROJECT) and "/toolmoat_sdk/" not in path}


def import_everything(read: Callable[[str], bytes | str]) -> None:
    """Runs the imports inside the author's functions too, so that one which cannot work fails now."""
    seen: set[str] = set()
    while new := {path: scope for path, scope in own_modules().items() if path not in seen}:
        seen.update(new)
        for path, scope in new.items():
            for found in imports_in(ast.parse(read(path), path)):
                try:
                    importlib.__import__(found.module, scope, None, found.names, found.level)
                except Exception as error:
                    if not found.is_guarded:
                        raise ImportError(f"{path}:{found.line} imports {found.module}: {error}") from error


def explain(error: BaseException, files: Iterable[str]) -> str:
    """The traceback without our own frames, and the way out. `files` are the names of the libraries' files."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_code, line) for frame, line in frames if not frame.f_code.co_filename.startswith((OWN, "<"))]
    lines = [f"  {code.co_filename}:{line} in {code.co_name}\n" for code, line in places]
    text = "".join(traceback.format_exception_only(error))[-2000:] + "".join(lines[-12:])
    native = {name.partition(".")[0].replace("/", ".") for name in files if name.endswith(".so")}
    return text.replace(PROJECT, "") + _advice(error, native)


def _advice(error: BaseException, native: set[str]) -> str:
    advice, causes = "", [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for cause in causes:
        if not isinstance(cause, ImportError) or not cause.name:
            continue
        if extension := next(iter(native & {cause.name, f"{cause.name}.{getattr(cause, 'name_from', '')}"}), None):
            return (
                f"{extension} is a native extension, which was built for this machine and not for WASI. Use a "
                "pure-Python package in its place, or run the work as a command that the policy grants."
            )
        if isinstance(cause, ModuleNotFoundError) and cause.name.partition(".")[0] in sys.stdlib_module_names:
            advice = f"Python on WASI has no {cause.name}. Use a package that does without it."
        elif isinstance(cause, ModuleNotFoundError):
            advice = f"Add the package that provides {cause.name} to requirements.txt."
    return advice
