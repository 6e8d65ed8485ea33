"""Write a toolmoat tool as a typed Python function.

Every call runs in a new instance, so nothing kept in memory survives it. `open`, `pathlib` and `urllib.request` work,
inside the tool's grant. A component holds only the modules that were imported while it was built, so import at the top
of a file, never inside a function.
"""

from . import _http, _preload, commands, context, workspace
from ._results import Image, ToolError
from ._tool import export, tool

__all__ = ["Image", "ToolError", "commands", "context", "export", "tool", "workspace"]

_http.install()
_preload.load()
