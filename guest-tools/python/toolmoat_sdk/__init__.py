"""Write a toolmoat tool as a typed Python function.

Every call runs in a new instance, so nothing kept in memory survives it. `open`, `pathlib`, `urllib.request` and
`httpx` work, inside the tool's grant. Outside a component, as in a unit test, a tool is a plain function.
"""

import importlib.util

# The other modules import the bindings, for which this one stands in outside a component.
from . import _native

# isort: split
from . import _http, _preload, commands, context, state, workspace
from ._results import Image, ToolError
from ._tool import export, tool

__all__ = ["Image", "ToolError", "commands", "context", "export", "state", "tool", "workspace"]

if _native.IN_COMPONENT:
    _http.install()
    _preload.load()
    if importlib.util.find_spec("httpx"):
        from . import _httpx

        _httpx.install()
