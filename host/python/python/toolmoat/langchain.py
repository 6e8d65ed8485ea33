"""A host's tools for LangChain and LangGraph: `create_agent(model, toolmoat.langchain.tools(host))`."""

import asyncio
from typing import Any

from langchain_core.tools import BaseTool, ToolException

from . import _adapter, _outcome
from ._async_host import AsyncHost
from ._conversation import ApprovalRequest
from ._host import Host
from ._outcome import Outcome

__all__ = ["tools"]

_Content = str | list[dict[str, Any]]


def tools(host: Host | AsyncHost, *, pause: bool = False) -> list[BaseTool]:
    """The tools of a host, tenant or conversation, for both `invoke` and `ainvoke`.

    With `pause`, a call that waits for approval interrupts the graph, which needs a checkpointer. The interrupt's value
    has `approval_id` and `question`. Pass the id to `host.approve` or `host.reject`, and then resume with any value.
    """
    return [
        _HostTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.input_schema,
            handle_tool_error=True,
            host=_adapter.convert(host, Host),
            pause=pause,
        )
        for tool in host.tools
    ]


class _HostTool(BaseTool):
    """`StructuredTool` would take an argument named `config` or `run_manager` for its own."""

    host: Host
    pause: bool

    def _run(self, /, **arguments: object) -> _Content:
        outcome = self.host.call(self.name, _adapter.json_text(arguments))
        return _content(outcome, _adapter.waiting_request(self.host, outcome) if self.pause else None)

    async def _arun(self, /, **arguments: object) -> _Content:
        outcome = await _adapter.convert(self.host, AsyncHost).call(self.name, _adapter.json_text(arguments))
        request = await asyncio.to_thread(_adapter.waiting_request, self.host, outcome) if self.pause else None
        return _content(outcome, request)


def _content(outcome: Outcome, waiting: ApprovalRequest | None) -> _Content:
    if waiting is not None:
        from langgraph.types import interrupt

        # Resuming repeats the call. If nobody answered the host, this returns and the model reads the denial.
        interrupt(_adapter.question(waiting))
    if not outcome.ok:
        raise ToolException(outcome.text)
    images = [{"type": "image_url", "image_url": {"url": _outcome.data_url(it)}} for it in _outcome.images(outcome)]
    return [{"type": "text", "text": outcome.text}, *images] if images else outcome.text
