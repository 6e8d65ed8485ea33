"""Runs the tools of AI agents as WASI components that hold only the capabilities a policy grants.

>>> host = toolmoat.Host("toolmoat.toml")
>>> host.read_file("README.md")
>>> host.read_file(".env")  # raises toolmoat.Denied, a PermissionError
"""

from ._async_host import AsyncHost
from ._base import flush_traces
from ._conversation import ApprovalRequest, Approver, ConversationInfo, ConversationStore, Read
from ._errors import CallError, Denied, Error, LimitExceeded, LoadError
from ._function import Context, Function, function
from ._host import Host
from ._native import VERSION as __version__
from ._outcome import Denial, Outcome, Progress
from ._policy import Policy
from ._results import CommandResult, Response
from ._tool import Tool

__all__ = [
    "ApprovalRequest",
    "Approver",
    "AsyncHost",
    "CallError",
    "CommandResult",
    "Context",
    "ConversationInfo",
    "ConversationStore",
    "Denial",
    "Denied",
    "Error",
    "Function",
    "Host",
    "LimitExceeded",
    "LoadError",
    "Outcome",
    "Policy",
    "Progress",
    "Read",
    "Response",
    "Tool",
    "__version__",
    "flush_traces",
    "function",
]
