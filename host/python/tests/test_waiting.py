import asyncio
import os
import queue
import signal

import pytest

import toolmoat

SPIN = {"ops": [{"op": "progress", "times": 1}, {"op": "spin"}]}


def test_ctrl_c_stops_the_call(policy):
    # A shell starts a background job with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    records = queue.Queue()
    host = toolmoat.Host(policy, audit=records.put)
    with pytest.raises(KeyboardInterrupt):
        host.call("process", SPIN, on_progress=lambda _: os.kill(os.getpid(), signal.SIGINT))
    assert records.get(timeout=30)["status"] == "error"
    assert host.read_file("notes.md") == "one\ntwo\n"


def test_the_loop_runs_beside_a_call_and_cancelling_its_task_stops_it(policy, site):
    records = queue.Queue()
    host = toolmoat.AsyncHost(policy, audit=lambda record: record["tool"] == "process" and records.put(record))

    async def main():
        reports = asyncio.Queue()
        spinning = asyncio.create_task(host.call("process", SPIN, on_progress=reports.put_nowait))
        assert await reports.get() == toolmoat.Progress(done=1, total=1, message="working")
        text, ran, response = await asyncio.gather(
            host.read_file("notes.md"), host.run_command(["cat", "notes.md"]), host.http_request(site.url)
        )
        assert (text, ran.stdout, response.status) == ("one\ntwo\n", "one\ntwo\n", 200)
        with pytest.raises(PermissionError):
            await host.tenant("ann").read_file(".env")
        spinning.cancel()
        with pytest.raises(asyncio.CancelledError):
            await spinning

    asyncio.run(main())
    assert records.get(timeout=30)["status"] == "error"
