"""Each adapter runs in its real framework, against a scripted model on loopback."""

import asyncio
import base64
import json
import os

import pytest
from conftest import PICTURE, Site, serving

import toolmoat

os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")


@pytest.fixture
def model():
    with serving(Site()) as server:
        yield server


def turn(model, *calls):
    """Scripts one reply of the Responses API: the calls, or with none the final words."""
    number = len(model.script)
    output = [
        {"type": "function_call", "id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}", "name": name}
        | {"arguments": json.dumps(arguments), "status": "completed"}
        for index, (name, arguments) in enumerate(calls)
    ]
    words = {"type": "output_text", "text": "Done.", "annotations": []}
    final = {"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": [words]}
    reply = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "gpt-4o", "status": "completed"}
    model.script.append(reply | {"output": output or [final], "tools": []})


def results(model):
    sent = json.loads(model.requests[-1][2])["input"]
    return [item["output"] for item in sent if item.get("type") == "function_call_output"]


def openai_agents(host, model):
    import agents
    import openai

    from toolmoat.openai_agents import tools

    client = openai.AsyncOpenAI(base_url=model.url, api_key="unused")
    agent = agents.Agent(name="agent", model=agents.OpenAIResponsesModel("gpt-4o", client), tools=tools(host))

    async def run():
        return (await agents.Runner.run(agent, "Go.", run_config=agents.RunConfig(tracing_disabled=True))).final_output

    return run()


def pydantic_agent(host, model, **options):
    from pydantic_ai import Agent, DeferredToolRequests
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from toolmoat.pydantic_ai import tools

    scripted = OpenAIResponsesModel("gpt-4o", provider=OpenAIProvider(base_url=model.url, api_key="unused"))
    return Agent(scripted, tools=tools(host, **options), output_type=[str, DeferredToolRequests])


async def pydantic_ai(host, model):
    return (await pydantic_agent(host, model).run("Go.")).output


def langchain_agent(host, model, checkpointer=None):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from toolmoat.langchain import tools

    scripted = ChatOpenAI(model="gpt-4o", base_url=model.url, api_key="unused", use_responses_api=True)
    return create_agent(scripted, tools(host, pause=checkpointer is not None), checkpointer=checkpointer)


async def langchain(host, model):
    return (await langchain_agent(host, model).ainvoke({"messages": ["Go."]}))["messages"][-1].text


FRAMEWORKS = pytest.mark.parametrize("run", [openai_agents, pydantic_ai, langchain])


@FRAMEWORKS
def test_results_denials_and_images_reach_the_model(run, policy, model):
    (policy.parent / "ws/dot.png").write_bytes(base64.b64decode(PICTURE))
    # More denials than any of the frameworks allows retries.
    for path in ["notes.md", ".env", ".env", ".env", ".env", "dot.png"]:
        turn(model, ("read_file", {"path": path}))
    turn(model)
    assert asyncio.run(run(toolmoat.Host(policy).tenant("ann").conversation("c"), model)) == "Done."
    notes, *denials, _ = results(model)
    assert notes == "one\ntwo\n" and [text.split(":")[0] for text in denials] == ["denied"] * 4
    last = json.dumps(json.loads(model.requests[-1][2]))
    assert f'"image_url": "data:image/png;base64,{PICTURE}"' in last and "canary" not in last


@FRAMEWORKS
def test_the_approver_is_asked_and_cancelling_the_run_stops_the_call(run, desk, site, model):
    turn(model, ("http_request", {"url": f"{site.url}/refunds", "method": "POST"}))

    async def main():
        asked, ended, loop = asyncio.Event(), asyncio.Queue(), asyncio.get_running_loop()

        async def approver(_):
            asked.set()
            await asyncio.Event().wait()

        def audit(record):
            if record["event"] == "call":
                loop.call_soon_threadsafe(ended.put_nowait, record)

        running = asyncio.create_task(run(toolmoat.AsyncHost(desk, approver=approver, audit=audit), model))
        await asyncio.wait_for(asked.wait(), 120)
        running.cancel()
        assert (await asyncio.wait_for(ended.get(), 30))["status"] != "ok"

    asyncio.run(main())
    assert site.requests == []


def test_the_agents_sdk_gets_strict_schemas_whose_arguments_work(policy, site, model):
    headers = [{"name": "X-Note", "value": "hi"}]
    turn(model, ("http_request", dict(url=site.url, method=None, headers=headers, body=None, body_is_base64=None)))
    turn(model)
    asyncio.run(openai_agents(toolmoat.Host(policy), model))
    sent = {tool["name"]: tool["strict"] for tool in json.loads(model.requests[0][2])["tools"]}
    assert [name for name, strict in sent.items() if not strict] in ([], ["process"])
    assert site.requests[0][1]["X-Note"] == "hi"


@pytest.mark.parametrize("approved", [True, False])
def test_pydantic_ai_pauses_for_an_approval(approved, desk, site, model):
    from pydantic_ai import DeferredToolResults

    turn(model, ("http_request", {"url": f"{site.url}/refunds", "method": "POST", "body": "25"}))
    turn(model)
    host = toolmoat.Host(desk)
    agent = pydantic_agent(host.conversation("c"), model, pause=True)

    async def main():
        paused = await agent.run("Go.")
        [(call_id, asked)] = paused.output.metadata.items()
        assert "/refunds" in asked["question"] and site.requests == []
        (host.approve if approved else host.reject)(asked["approval_id"])
        answers = DeferredToolResults(approvals={call_id: approved})
        return await agent.run(message_history=paused.all_messages(), deferred_tool_results=answers)

    assert asyncio.run(main()).output == "Done."
    assert len(site.requests) == approved


@pytest.mark.parametrize("approved", [True, False])
def test_langgraph_pauses_for_an_approval(approved, desk, site, model):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    turn(model, ("http_request", {"url": f"{site.url}/refunds", "method": "POST", "body": "25"}))
    turn(model)
    host, thread = toolmoat.Host(desk), {"configurable": {"thread_id": "c"}}
    agent = langchain_agent(host.conversation("c"), model, InMemorySaver())
    [paused] = agent.invoke({"messages": ["Go."]}, thread)["__interrupt__"]
    assert "/refunds" in paused.value["question"] and site.requests == []
    (host.approve if approved else host.reject)(paused.value["approval_id"])
    assert agent.invoke(Command(resume=True), thread)["messages"][-1].text == "Done."
    assert len(site.requests) == approved
    assert results(model)[0].startswith("denied") != approved
