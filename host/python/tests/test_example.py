import json
import os
import subprocess
import sys

from conftest import REPOSITORY


def says(**message):
    return {"choices": [{"message": {"role": "assistant", **message}}]}


def reads(path):
    function = {"name": "read_file", "arguments": json.dumps({"path": path})}
    return {"id": path, "type": "function", "function": function}


def test_the_agent_loop_passes_results_and_denials_back_to_the_model(policy, site):
    site.script += [says(tool_calls=[reads("notes.md"), reads(".env")]), says(content="Two lines.")]
    command = [sys.executable, REPOSITORY / "examples/agent_loop.py", "--policy", policy, "What do the notes say?"]
    done = subprocess.run(command, env={**os.environ, "OPENAI_BASE_URL": site.url}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "Two lines.\n"), done.stderr

    first, second = (json.loads(body) for _, _, body in site.requests)
    assert "read_file" in [tool["function"]["name"] for tool in first["tools"]]
    notes, secret = (message["content"] for message in second["messages"] if message["role"] == "tool")
    assert notes == "one\ntwo\n" and secret.startswith("denied") and "canary" not in secret
