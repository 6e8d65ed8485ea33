"""The entry module of a build. It has the globals of `app.py`, among which componentize-py finds the exports."""

import importlib
import os
import sys
from pathlib import Path

from . import PROJECT, archive, imports


def _load() -> dict[str, object]:
    files = archive.libraries()
    try:
        if os.path.isdir(PROJECT + "toolmoat_sdk"):
            # First, so that an HTTP client made at the top of any module gets the SDK's transport.
            importlib.import_module("toolmoat_sdk")
        app = importlib.import_module("app")
        imports.import_everything(lambda path: Path(path).read_bytes())
    except Exception as error:
        raise SystemExit(imports.explain(error, files)) from None
    # Of the project, only the source of its imported packages is kept: any other file might be private.
    for path in imports.own_modules():
        package, _, rest = path.removeprefix(PROJECT).partition("/")
        if rest == "__init__.py":
            files |= {name: it for name, it in archive.walk(PROJECT, package + "/") if name.endswith(".py")}
    archive.Archive(files, sys.modules.__contains__).install()
    return {name: value for name, value in vars(app).items() if not name.startswith("__")}


globals().update(_load())
