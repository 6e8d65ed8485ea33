"""An agent loop against any OpenAI-compatible endpoint, with toolmoat running its tools.

OPENAI_API_KEY=... python examples/agent_loop.py --policy toolmoat.toml "What does this project do?"
"""

import argparse
import json
import os
import sys
import urllib.request
from typing import Any

import toolmoat

MAX_TURNS = 25


def complete(request: dict[str, Any]) -> dict[str, Any]:
    url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1").rstrip("/") + "/chat/completions"
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', '')}"}
    with urllib.request.urlopen(
        urllib.request.Request(url, json.dumps(request).encode(), headers), timeout=300
    ) as reply:
        message: dict[str, Any] = json.load(reply)["choices"][0]["message"]
        return message


def answer(host: toolmoat.Host, model: str, question: str) -> str:
    tools = [tool.to_openai() for tool in host.tools]
    messages: list[dict[str, Any]] = [{"role": "user", "content": question}]
    for _ in range(MAX_TURNS):
        message = complete({"model": model, "messages": messages, "tools": tools})
        if not message.get("tool_calls"):
            return str(message["content"])
        messages.append(message)
        for call in message["tool_calls"]:
            # A denial is a result like any other: the model reads why, and can try something that is allowed.
            outcome = host.call(call["function"]["name"], call["function"]["arguments"])
            messages.append(outcome.to_openai(call["id"]))
    sys.exit(f"no answer after {MAX_TURNS} turns")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("--policy", default="toolmoat.toml")
    parser.add_argument("--model", default="gpt-4o-mini")
    options = parser.parse_args()
    print(answer(toolmoat.Host(options.policy), options.model, options.question))
