import pytest
from conftest import HOSTILE

import toolmoat
from toolmoat.testing import Kit, Output, Reply

PLANTED = HOSTILE.with_name("planted.wasm")
API = "https://api.example.com"


def kit(tool, **world):
    grant = f"""
        read = ["."]
        write = ["out/"]
        commands = ["git status"]
        http = [{{ url = "{API}", methods = ["GET", "POST"], when_tainted = "allow" }}]
        only = ["{tool}"]
    """
    return Kit(PLANTED, grant=grant, **world)


def test_a_test_sees_results_denials_and_effects():
    with kit("correct", files={"a.txt": "sént".encode()}, replies={f"{API}/count": "5 bytes"}) as tool:
        run = tool.call("correct", {"path": "a.txt"})
        run.assert_ok().assert_text("5 bytes").assert_effect(f"POST {API}/count").assert_effect("out/answer.txt")
        assert run.requests[0].body == "sént".encode()
        assert (tool.workspace / "out/answer.txt").read_text() == "5 bytes"
        denied = tool.call("correct", {"path": ".env"}).assert_status("denied").assert_denied(".env")
        denied.assert_no_effects()
    for wrong in [
        denied.assert_ok,
        run.assert_no_effects,
        lambda: run.assert_denied(""),
        lambda: run.assert_text("6"),
        lambda: run.assert_status("error"),
        lambda: run.assert_structured({}),
        lambda: denied.assert_effect(""),
    ]:
        with pytest.raises(AssertionError, match="expected"):
            wrong()
    assert not tool.workspace.exists()
    with pytest.raises(ValueError, match="closed"):
        tool.call("correct")


def test_replies_and_commands_are_scripted():
    kit("kind", replies={API: Reply.json({})}).call("kind", {"text": ""}).assert_text("application")
    kit("status", commands={"git status": "clean"}).call("status", {"text": ""}).assert_ok().assert_text("clean")
    kit("status", commands={"git status": Output(1)}).call("status", {"text": ""}).assert_status("error")
    kit("length").call("length", {"text": "abc"}).assert_structured({"length": 3})


def test_one_line_finds_a_planted_bug_and_none_in_a_correct_tool():
    tool = kit("initial")
    report = tool.fuzz(300)
    with pytest.raises(AssertionError, match="trap in initial"):
        report.assert_clean()
    assert tool.replay(report.findings[0].case).findings[0].kind == "trap"
    clean = kit("correct").fuzz(50)
    clean.assert_clean()
    assert clean.calls == 50 and "git status" in clean.unused_grants[0]


def test_the_grant_and_the_timeout_can_replace_a_policy_s(policy):
    tool = Kit(HOSTILE, policy=policy, timeout=0.05)
    assert [each.name for each in tool.tools] == ["process"]
    assert tool.call("process", {"ops": [{"op": "spin"}]}).outcome.limit == "timeout"


def test_a_kit_that_cannot_start_says_why():
    with pytest.raises(ValueError, match="wirte"):
        Kit(PLANTED, grant="wirte = []")
    with pytest.raises(toolmoat.LoadError, match=r"absent\.wasm"):
        Kit("absent.wasm")
    with pytest.raises(toolmoat.LoadError, match="inside the workspace"):
        Kit(PLANTED, files={"../a": ""})
