"""Audit sinks, traces and the shared store."""

import asyncio
import json
import os
import socket
import subprocess
import sys

import pytest

import toolmoat


def test_an_async_sink_is_awaited_beside_the_file(policy, site):
    records = []

    async def sink(record):
        await asyncio.sleep(0.01)
        records.append((record["event"], len(site.requests)))

    toolmoat.Host(policy, audit_async=sink, keep_audit_file=True).http_request(site.url)
    assert records[-2:] == [("effect", 0), ("call", 1)]
    logged = [json.loads(line)["event"] for line in policy.with_name("audit.jsonl").read_text().splitlines()]
    assert logged == [event for event, _ in records]


def test_an_async_sink_that_raises_stops_the_call(policy, site):
    async def sink(record):
        raise ConnectionError("the queue is down")

    outcome = toolmoat.Host(policy, audit_async=sink).call("http_request", {"url": site.url})
    assert outcome.status == "error" and "the queue is down" in outcome.hints[0]
    assert site.requests == []


def test_a_plain_sink_that_returns_an_awaitable_stops_the_call(policy, site):
    class Insert:
        def __await__(self):
            yield

    outcome = toolmoat.Host(policy, audit=lambda _: Insert()).call("http_request", {"url": site.url})
    assert outcome.status == "error" and "audit_async" in outcome.hints[0]
    assert site.requests == []


def test_an_async_sink_runs_on_the_loop_that_made_the_host(desk, site):
    async def main():
        loops, refund = set(), {"url": f"{site.url}/refunds", "method": "POST"}

        async def sink(record):
            loops.add(asyncio.get_running_loop())

        host = toolmoat.AsyncHost(desk, audit_async=sink)
        await host.call("http_request", refund)
        [request] = host.approvals()
        with pytest.raises(RuntimeError, match="to_thread"):
            host.approve(request.id)
        await asyncio.to_thread(host.approve, request.id)
        assert (await host.call("http_request", refund)).ok
        assert loops == {asyncio.get_running_loop()}

    asyncio.run(main())


@pytest.mark.parametrize("traces", [True, False])
def test_a_call_s_span_is_exported_by_the_exit_if_asked_for(traces, policy, site):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    program = f"""if True:
        import toolmoat
        host = toolmoat.Host({str(policy)!r}, traces={traces})
        assert host.call("read_file", {{"path": "notes.md"}}, traceparent="00-{trace}-00f067aa0ba902b7-01").ok
    """
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": site.url}, check=True
    )
    sent = b"".join(body for _, _, body in site.requests)
    assert (bytes.fromhex(trace) in sent and b"execute_tool read_file" in sent) == traces
    assert b"notes.md" not in sent


@pytest.fixture
def redis(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # One program serves or checks, by the name that it is run under.
    words = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(
        words, executable="redis-check-rdb", cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as server:
        assert any("Ready to accept" in line for line in server.stdout)
        yield server, f"redis://127.0.0.1:{port}"
        server.kill()


def test_replicas_share_a_redis_and_fail_closed_without_it(desk, site, redis):
    server, url = redis
    one, two = (toolmoat.Host(desk, store=url) for _ in range(2))
    refund = {"url": f"{site.url}/refunds", "method": "POST"}
    one.call("http_request", refund)
    assert toolmoat.Host(desk).approvals() == []
    two.approve(two.approvals()[0].id)
    assert [host.call("http_request", refund).ok for host in (two, one)] == [True, False]
    server.kill()
    server.wait()
    assert not one.call("http_request", {"url": f"{site.url}/ticket"}).ok
    with pytest.raises(toolmoat.LoadError) as caught:
        toolmoat.Host(desk, store="")
    assert caught.value.kind == "conversation"
