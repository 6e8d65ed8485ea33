"""Makes one call twice with the official Python client, says no and then yes to its form, and prints which failed.

Usage: approve.py legacy|auto CALL (URL | PROGRAM ARGUMENT...)
"""

import json
import os
import sys
from typing import Any

import anyio
from mcp import Client, StdioServerParameters, types


async def main(mode: str, call: str, target: str, *arguments: str) -> None:
    answers = [False, True]

    async def person(context: Any, form: Any) -> types.ElicitResult:
        return types.ElicitResult(action="accept", content={"approve": answers.pop(0)})

    program = StdioServerParameters(command=target, args=list(arguments), env=dict(os.environ))
    async with Client(program if arguments else target, mode=mode, elicitation_callback=person) as client:
        print(json.dumps([(await client.call_tool(**json.loads(call))).is_error for _ in range(2)]))


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
