"""A host's tools for Pydantic AI: `Agent(model, tools=toolmoat.pydantic_ai.tools(host))`."""

import asyncio
from typing import Any

from pydantic_ai import ApprovalRequired, BinaryContent, Tool

from . import _adapter, _outcome, _tool
from ._async_host import AsyncHost
from ._host import Host

__all__ = ["tools"]


def tools(host: Host | AsyncHost, *, pause: bool = False) -> list[Tool[Any]]:
    """The tools of a host, tenant or conversation.

    With `pause`, a call that waits for approval ends the run with `DeferredToolRequests`, whose metadata for the call
    has `approval_id` and `question`. Pass the id to `host.approve` or `host.reject`, and then resume the run.
    """
    caller = _adapter.convert(host, AsyncHost)
    return [_wrap(caller, tool, pause) for tool in host.tools]


def _wrap(host: AsyncHost, tool: _tool.Tool, pause: bool) -> Tool[Any]:
    async def invoke(**arguments: object) -> str | list[str | BinaryContent]:
        outcome = await host.call(tool.name, _adapter.json_text(arguments))
        if pause and (request := await asyncio.to_thread(_adapter.waiting_request, host, outcome)):
            raise ApprovalRequired(_adapter.question(request))
        images = [BinaryContent.from_data_uri(_outcome.data_url(image)) for image in _outcome.images(outcome)]
        # A denial is a result. As `ModelRetry` it would end the run once the retries were spent.
        return [outcome.text, *images] if images else outcome.text

    return Tool.from_schema(invoke, name=tool.name, description=tool.description, json_schema=tool.input_schema)
