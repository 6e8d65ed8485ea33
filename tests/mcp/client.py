"""Drives a server with the official Python client, and prints what it saw as JSON.

Usage: client.py legacy|auto CALLS (URL | PROGRAM ARGUMENT...)
CALLS is a JSON list of [tool, arguments]. After them, a long `wait` is abandoned once it has begun.
"""

import json
import os
import sys
from typing import Any

import anyio
from mcp import Client, StdioServerParameters


async def call(client: Client, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    progress: list[int] = []

    async def note(done: float, total: float | None, message: str | None) -> None:
        progress.append(int(done))

    result = await client.call_tool(name, arguments, progress_callback=note)
    return {**result.model_dump(mode="json", by_alias=True), "progress": progress}


async def abandon(client: Client) -> None:
    with anyio.CancelScope() as scope:

        async def stop(done: float, total: float | None, message: str | None) -> None:
            scope.cancel()

        await client.call_tool("wait", {"ms": 600_000}, progress_callback=stop)


async def main(mode: str, calls: str, target: str, *arguments: str) -> None:
    program = StdioServerParameters(command=target, args=list(arguments), env=dict(os.environ))
    async with Client(program if arguments else target, mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await call(client, name, arguments) for name, arguments in json.loads(calls)]
        await abandon(client)
        await client.call_tool("wait", {"ms": 0})
        print(json.dumps({"revision": client.protocol_version, "tools": tools, "results": results}))


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
