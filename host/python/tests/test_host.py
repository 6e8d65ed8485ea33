import base64
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PICTURE

import toolmoat


def test_the_three_tools_work_by_name(policy):
    host = toolmoat.Host(policy)
    assert host.read_file(Path("notes.md")) == "one\ntwo\n"
    assert host.read_file("notes.md", offset=2) == "two\n"
    assert host.run_command(["cat"], stdin="fed").stdout == "fed"
    assert host.run_command(["cat", "absent"]).exit_code == 1
    with pytest.raises(TypeError, match="list of words"):
        host.run_command("cat notes.md")


def test_bodies_may_be_text_or_bytes(policy, site):
    host = toolmoat.Host(policy)
    assert host.http_request(site.url).body == "hello"
    assert host.http_request(site.url, "POST", body=b"\0\xff\xfe").body == b"\0\xff\xfe"


def test_a_denial_is_a_permission_error(policy, site):
    host = toolmoat.Host(policy)
    for attempt, capability in [
        (lambda: host.read_file(".env"), "workspace"),
        (lambda: host.run_command(["ls"]), "command"),
        (lambda: host.http_request(site.url, "DELETE"), "http"),
    ]:
        with pytest.raises(PermissionError, match=r"^denied") as caught:
            attempt()
        assert pickle.loads(pickle.dumps(caught.value)).outcome.denials[0].capability == capability
    assert site.requests == []
    with pytest.raises(toolmoat.CallError, match="absent") as caught:
        host.read_file("absent")
    assert not isinstance(caught.value, PermissionError)


def test_a_spent_budget_has_its_own_exception(policy):
    with pytest.raises(toolmoat.LimitExceeded, match="memory"):
        toolmoat.Host(policy).call("process", {"ops": [{"op": "allocate", "mib": 300}]}).raise_for_status()


def test_whatever_a_model_writes_ends_in_an_outcome(policy):
    host = toolmoat.Host(policy)
    assert host.call("read_file", '{"path": "notes.md"}').ok
    for text in ['{"path": ', "", "[" * 100_000, '{"path": "\ud800"}', '{"path": "\\ud800"}']:
        assert host.call("read_file", text).status == "error"
    assert host.call("\ud800").status == "error"


def test_definitions_come_in_the_shapes_that_model_apis_take(policy):
    tool = next(tool for tool in toolmoat.Host(policy).tools if tool.name == "read_file")
    assert tool.to_openai()["function"]["parameters"]["required"] == ["path"]
    assert tool.to_openai_responses()["strict"] and "offset" in tool.to_openai_responses()["parameters"]["required"]
    assert tool.to_anthropic()["input_schema"]["required"] == ["path"]


def test_outcomes_come_in_the_shapes_that_model_apis_take(policy):
    (policy.parent / "ws/dot.png").write_bytes(base64.b64decode(PICTURE))
    host = toolmoat.Host(policy)
    text, image, denied = (host.call("read_file", {"path": path}) for path in ["notes.md", "dot.png", ".env"])
    assert text.to_openai("a") == {"role": "tool", "tool_call_id": "a", "content": "one\ntwo\n"}
    assert text.to_openai_responses("a") == {"type": "function_call_output", "call_id": "a", "output": "one\ntwo\n"}
    assert [outcome.to_anthropic("a")["is_error"] for outcome in (text, denied)] == [False, True]
    assert "left out" in image.to_openai("a")["content"]
    assert image.to_openai_responses("a")["output"][-1]["image_url"] == f"data:image/png;base64,{PICTURE}"
    assert image.to_anthropic("a")["content"][-1]["source"]["data"] == PICTURE


def test_a_policy_that_does_not_load_says_why():
    with pytest.raises(toolmoat.LoadError, match="wirte") as caught:
        toolmoat.Policy.from_toml('version = 1\n[tools.a]\ncomponent = "builtin:files"\nwirte = []')
    assert caught.value.kind == "policy"


def test_tenants_have_their_own_workspace_secrets_and_name_in_the_log(tmp_path, site):
    text = f"""
        version = 1
        secrets.desk = {{ env = "TOOLMOAT_TEST_UNSET" }}
        tools.files = {{ component = "builtin:files", read = ["."] }}
        tools.http = {{ component = "builtin:http", http = [{{ url = "{site.url}", headers.X-Key = "${{desk}}" }}] }}
    """
    records = []
    policy = toolmoat.Policy.from_toml(text, tmp_path)
    host = toolmoat.Host(policy, audit=records.append, secrets=lambda tenant, name: f"{name} of {tenant}")
    for name, secrets in [("ann", None), ("bob", {"desk": "bob's own"})]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "who").write_text(name)
        tenant = host.tenant(name, workspace=tmp_path / name, secrets=secrets)
        assert tenant.read_file("who") == name
        tenant.http_request(site.url)
    assert [headers["X-Key"] for _, headers, _ in site.requests] == ["desk of ann", "bob's own"]
    assert [record["tenant"] for record in records if record["event"] == "call"] == ["ann", "ann", "bob", "bob"]
    with pytest.raises(toolmoat.LoadError) as caught:
        host.tenant("eve", policy=toolmoat.Policy.from_toml(text.replace("read =", "write ="), tmp_path))
    assert caught.value.kind == "ceiling"


def test_a_sink_that_raises_stops_the_call(policy, site):
    outcome = toolmoat.Host(policy, audit=lambda record: 1 / 0).call("http_request", {"url": site.url})
    assert outcome.status == "error" and "ZeroDivisionError" in outcome.hints[0]
    assert site.requests == []


def test_an_async_sink_loses_no_record_unnoticed(policy, site):
    async def sink(record):
        pass

    outcome = toolmoat.Host(policy, audit=sink).call("http_request", {"url": site.url})
    assert outcome.status == "error" and "plain function" in outcome.hints[0]
    assert site.requests == []


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_gets_an_error_and_not_a_hang(policy):
    host = toolmoat.Host(policy)
    if (child := os.fork()) == 0:
        try:
            host.read_file("notes.md")
        except RuntimeError:
            os._exit(7)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert host.read_file("notes.md") == "one\ntwo\n"


def test_the_wheel_ships_the_command_line(policy):
    command = [Path(sys.executable).with_name("toolmoat"), "call", "--policy", policy, "read_file"]
    assert subprocess.run([*command, "path=notes.md"], capture_output=True, text=True).stdout == "one\ntwo\n"
    assert subprocess.run([*command, "path=.env"], capture_output=True).returncode == 3
