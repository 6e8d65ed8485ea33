"""A host's tools for the OpenAI Agents SDK: `Agent(name=..., tools=toolmoat.openai_agents.tools(host))`."""

from agents import FunctionTool, Tool, ToolOutputImage, ToolOutputText

from . import _adapter, _outcome, _tool
from ._async_host import AsyncHost
from ._host import Host

__all__ = ["tools"]


def tools(host: Host | AsyncHost) -> list[Tool]:
    """The tools of a host, tenant or conversation, in strict mode where their schemas allow it."""
    caller = _adapter.convert(host, AsyncHost)
    return [_wrap(caller, tool) for tool in host.tools]


def _wrap(host: AsyncHost, tool: _tool.Tool) -> FunctionTool:
    async def invoke(_: object, arguments: str) -> str | list[ToolOutputText | ToolOutputImage]:
        outcome = await host.call(tool.name, arguments)
        images = [ToolOutputImage(image_url=_outcome.data_url(image)) for image in _outcome.images(outcome)]
        return [ToolOutputText(text=outcome.text), *images] if images else outcome.text

    return FunctionTool(
        name=tool.name,
        description=tool.description,
        params_json_schema=tool.strict_input_schema or tool.input_schema,
        strict_json_schema=tool.strict_input_schema is not None,
        on_invoke_tool=invoke,
    )
