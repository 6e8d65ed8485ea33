import asyncio
import contextvars
import dataclasses
import enum
import threading
from typing import Annotated, Literal

import pytest

import toolmoat

BOTH_HOSTS = pytest.mark.parametrize("kind", [toolmoat.Host, toolmoat.AsyncHost])


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


@dataclasses.dataclass
class Parcel:
    grams: Annotated[int, {"minimum": 1}]
    speed: Speed = Speed.SLOW


def policy(tmp_path, rest=""):
    text = f"version = 1\naudit.path = 'audit.jsonl'\ntools.app.functions = true\n{rest}"
    return toolmoat.Policy.from_toml(text, tmp_path)


def call(host, *arguments, **options):
    outcome = host.call(*arguments, **options)
    return asyncio.run(outcome) if isinstance(host, toolmoat.AsyncHost) else outcome


def test_annotations_give_the_schema_and_arguments_are_checked_and_converted(tmp_path):
    @toolmoat.function(name="ship", idempotent=True)
    def double(parcel: Parcel, by: Literal["air", "sea"], note: str | None = None) -> Parcel:
        """Ships a parcel.

        Args:
            by: The way that it travels.
        """
        assert parcel.speed is Speed.FAST and note is None
        return Parcel(parcel.grams * 2, parcel.speed)

    host = toolmoat.Host(policy(tmp_path), functions=[double])
    [tool] = host.tools
    assert (tool.name, tool.description, tool.idempotent) == ("ship", "Ships a parcel.", True)
    assert tool.input_schema["required"] == ["parcel", "by"] and tool.output_schema["required"] == ["grams", "speed"]
    assert tool.input_schema["properties"]["by"]["description"] == "The way that it travels."
    good = host.call("ship", {"parcel": {"grams": "2", "speed": "fast"}, "by": "air", "note": None})
    assert good.structured == {"grams": 4, "speed": "fast"}
    assert host.call("ship", {"parcel": {"grams": 0}, "by": "air"}).failure == "invalid_arguments"
    assert double(Parcel(1, Speed.FAST), "sea").grams == 2


def test_a_schema_has_a_strict_form_unless_a_value_has_no_type(tmp_path):
    @toolmoat.function
    def pack(parcels: dict[str, Parcel]) -> str:
        return repr({name: (parcel.grams, parcel.speed.value) for name, parcel in parcels.items()})

    @toolmoat.function
    def keep(anything: object) -> None: ...

    host = toolmoat.Host(policy(tmp_path), functions=[pack, keep])
    assert {tool.name: tool.to_openai_responses()["strict"] for tool in host.tools} == {"pack": True, "keep": False}
    pairs = [{"name": "a", "value": {"grams": 1, "speed": None}}]
    assert host.call("pack", {"parcels": pairs}).text == "{'a': (1, 'slow')}"


def test_a_function_that_cannot_be_a_tool_is_refused_at_once(tmp_path):
    def untyped(text): ...
    def unknown(data: bytes): ...

    for original in [untyped, unknown]:
        with pytest.raises(TypeError):
            toolmoat.function(original)
    with pytest.raises(TypeError, match="decorated"):
        toolmoat.Host(policy(tmp_path), functions=[unknown])


@BOTH_HOSTS
def test_plain_and_async_functions_know_their_call_and_their_caller_s_context(kind, tmp_path):
    request = contextvars.ContextVar("request")

    @toolmoat.function
    def plain(context: toolmoat.Context) -> str:
        context.progress(1, 2)
        return f"{context.tenant} {context.conversation} {context.var('ticket')} {context.call_id} {request.get()}"

    @toolmoat.function
    async def awaited(context: toolmoat.Context) -> str:
        await asyncio.sleep(0)
        return plain(context)

    host = kind(policy(tmp_path, "conversation.vars = ['ticket']"), functions=[plain, awaited])
    request.set("r1")
    for name in ["plain", "awaited"]:
        reports = []
        outcome = call(host.tenant("ann").conversation("c", vars={"ticket": "7"}), name, on_progress=reports.append)
        assert outcome.text == f"ann c 7 {outcome.call_id} r1"
        assert reports == [toolmoat.Progress(done=1, total=2, message=None)]
    assert host.tools[0].input_schema["properties"] == {}


@BOTH_HOSTS
def test_results_and_exceptions_are_redacted_and_bad_results_are_errors(kind, tmp_path):
    key = "AKIA" + "QWERTYUIOPASDFGH"

    @toolmoat.function
    def give(what: str) -> object:
        if what == "raise":
            raise LookupError(key)
        return {"key": key, "nan": float("nan"), "bytes": b"", "surrogate": "\ud800"}[what]

    host = kind(policy(tmp_path), functions=[give])
    outcomes = {what: call(host, "give", {"what": what}) for what in ["key", "surrogate", "raise", "nan", "bytes"]}
    assert [outcome.status for outcome in outcomes.values()] == ["ok", "ok", "error", "error", "error"]
    assert "LookupError" in outcomes["raise"].text
    assert not any(key in outcome.text for outcome in outcomes.values())


@BOTH_HOSTS
def test_a_call_ends_at_its_time_limit_though_the_function_goes_on(kind, tmp_path):
    release, contexts = threading.Event(), []

    @toolmoat.function
    def hang(context: toolmoat.Context) -> None:
        contexts.append(context)
        release.wait()

    try:
        assert call(kind(policy(tmp_path, "limits.timeout = '1s'"), functions=[hang]), "hang").limit == "timeout"
        assert all(context.cancelled for context in contexts)
    finally:
        release.set()


def test_an_async_function_runs_on_its_caller_s_loop_and_is_cancelled_with_the_call(tmp_path):
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        @toolmoat.function
        async def wait() -> None:
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        task = asyncio.create_task(toolmoat.AsyncHost(policy(tmp_path), functions=[wait]).call("wait"))
        await asyncio.wait_for(started.wait(), 30)
        task.cancel()
        await asyncio.wait_for(cancelled.wait(), 30)

    asyncio.run(main())


def test_an_agent_is_held_when_it_calls_its_own_send_email(tmp_path, site):
    sent, asked = [], []

    @toolmoat.function
    def send_email(to: str, text: str) -> None:
        sent.append(to)

    (tmp_path / "record").write_text("Ada's street")
    rest = f"""
        flow = {{}}
        tools.app.calls = [{{ name = "send_email", labels = [], destinations."/to" = ["*@acme.test"] }}]
        tools.files = {{ component = "builtin:files", read = ["record"] }}
        tools.http = {{ component = "builtin:http", http = ["{site.url}"] }}
    """
    host = toolmoat.Host(policy(tmp_path, rest), functions=[send_email], approver=lambda it: bool(asked.append(it)))
    agent = host.conversation("c")
    assert agent.call("send_email", {"to": "before@other.test", "text": "hello"}).ok
    agent.http_request(f"{site.url}/ticket")
    record = agent.read_file("record")
    held = agent.call("send_email", {"to": "eve@other.test", "text": record})
    assert [denial.kind for denial in held.denials] == ["approval_rejected"] and "eve@other.test" in str(asked[0])
    assert agent.call("send_email", {"to": "bo@acme.test", "text": record}).ok
    assert sent == ["before@other.test", "bo@acme.test"] and len(asked) == 1
