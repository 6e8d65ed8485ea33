import asyncio
import json
import threading

import pytest

import toolmoat
from toolmoat._adapter import waiting_request


class Store:
    def __init__(self):
        self.values, self.lock, self.broken = {}, threading.Lock(), False

    def get(self, key):
        return self.values.get(key)

    def compare_and_swap(self, key, old, new):
        if self.broken:
            raise ConnectionError("the store is down")
        with self.lock:
            if self.values.get(key) != old:
                return False
            self.values[key] = new
            return True

    def keys(self, prefix):
        return [key for key, value in self.values.items() if key.startswith(prefix) and value is not None]


def kinds(outcome):
    return [denial.kind for denial in outcome.denials]


def refund(site, amount):
    return {"url": f"{site.url}/refunds", "method": "POST", "body": json.dumps({"amount": amount})}


def taint(host, site, name="c"):
    conversation = host.conversation(name, vars={"customer": "ada"})
    conversation.http_request(f"{site.url}/ticket")
    assert conversation.read_file("customers/ada/record") == "ada's street"
    return conversation


def test_variables_narrow_a_conversation_and_are_fixed(desk):
    host = toolmoat.Host(desk)
    ada = host.conversation("c", vars={"customer": "ada"})
    assert ada.read_file("customers/ada/record") == "ada's street"
    with pytest.raises(toolmoat.Denied):
        ada.read_file("customers/bo/record")
    for name, value in [("c", "bo"), ("d", "..")]:
        with pytest.raises(toolmoat.LoadError) as caught:
            host.conversation(name, vars={"customer": value})
        assert caught.value.kind == "conversation"


def test_labels_stay_with_their_conversation_and_tenant_until_it_ends(desk, site):
    host, docs = toolmoat.Host(desk), {"url": f"{site.url}/docs"}
    taint(host.tenant("ann"), site)
    ann = toolmoat.Host(desk).tenant("ann")
    assert kinds(ann.conversation("c", vars={"customer": "ada"}).call("http_request", docs)) == ["approval_pending"]
    [stored] = ann.conversations()
    assert (stored.name, stored.tenant, stored.vars) == ("c", "ann", {"customer": "ada"})
    assert sorted(stored.labels) == ["sensitive", "untrusted"]
    assert toolmoat.Read(label="sensitive", target="customers/ada/record") in stored.reads
    assert ann.conversation("d").call("http_request", docs).ok
    assert host.tenant("bob").conversation("c").call("http_request", docs).ok
    ann.end_conversation("c")
    assert ann.conversation("c").call("http_request", docs).ok


def test_an_address_that_the_user_typed_is_a_destination(desk, site):
    conversation = toolmoat.Host(desk).conversation("c", user_text="Send it to cy@other.test, please.")
    conversation.http_request(f"{site.url}/ticket")
    for to, passes in [("bo@acme.test", True), ("cy@other.test", True), ("eve@other.test", False)]:
        mail = {"url": f"{site.url}/mail", "method": "POST", "body": json.dumps({"to": to})}
        assert conversation.call("http_request", mail).ok == passes, to


@pytest.mark.parametrize("async_host", [False, True])
@pytest.mark.parametrize("async_approver", [False, True])
def test_an_approver_sees_the_effect_and_decides(desk, site, async_host, async_approver):
    asked, answers = [], [False, True, None]

    def plain(request):
        asked.append(request)
        return answers.pop(0)

    async def awaited(request):
        await asyncio.sleep(0)
        return plain(request)

    host = (toolmoat.AsyncHost if async_host else toolmoat.Host)(desk, approver=awaited if async_approver else plain)
    calls = (host.tenant("ann").conversation("c").call("http_request", refund(site, n)) for n in (99999, 25, 30))
    outcomes = [asyncio.run(call) if async_host else call for call in calls]
    assert [kinds(outcome) for outcome in outcomes] == [["approval_rejected"], [], ["approval_pending"]]
    assert [json.loads(body) for _, _, body in site.requests] == [{"amount": 25}]
    first = asked[0]
    assert (first.tenant, first.conversation, first.tool, first.capability) == ("ann", "c", "http_request", "http")
    assert "/refunds" in first.target and "99999" in str(first.detail) and "99999" in str(first)
    assert [request.id for request in host.approvals()] == [asked[2].id]


def test_a_conversation_s_approver_replaces_the_host_s(desk, site):
    host = toolmoat.Host(desk, approver=lambda _: False)
    assert host.conversation("c", approver=lambda _: True).call("http_request", refund(site, 1)).ok
    assert not host.conversation("c").call("http_request", refund(site, 1)).ok


@pytest.mark.parametrize(("approver", "error"), [(lambda _: "no", TypeError), (lambda _: 1 / 0, ZeroDivisionError)])
def test_a_faulty_approver_approves_nothing(desk, site, approver, error):
    with pytest.raises(error):
        toolmoat.Host(desk, approver=approver).call("http_request", refund(site, 1))
    with pytest.raises(error):
        asyncio.run(toolmoat.AsyncHost(desk, approver=approver).call("http_request", refund(site, 1)))
    assert site.requests == []


def test_cancelling_a_call_cancels_its_approver(desk, site):
    async def main():
        asked, cancelled = asyncio.Event(), asyncio.Event()

        async def approver(_):
            asked.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        host = toolmoat.AsyncHost(desk, approver=approver)
        call = asyncio.create_task(host.call("http_request", refund(site, 1)))
        await asked.wait()
        assert (await host.http_request(f"{site.url}/docs")).status == 200
        call.cancel()
        await asyncio.wait_for(cancelled.wait(), 30)

    asyncio.run(main())
    assert [method for method, _, _ in site.requests] == ["GET"]


def test_a_stored_approval_passes_its_effect_once(desk, site):
    host = toolmoat.Host(desk)
    conversation = host.conversation("c")
    for amount, decide in [(25, host.approve), (99999, host.reject)]:
        text = conversation.call("http_request", refund(site, amount)).text
        [request] = host.approvals()
        assert request.id in text
        decide(request.id)
    assert [conversation.call("http_request", refund(site, n)).ok for n in (99999, 25, 25)] == [False, True, False]
    with pytest.raises(toolmoat.LoadError):
        host.approve("absent")


def test_replicas_share_the_embedder_s_store(desk, site, tmp_path):
    store = Store()
    one, two = (toolmoat.Host(desk, conversation_store=store) for _ in range(2))
    taint(one, site)
    again, docs = two.conversation("c", vars={"customer": "ada"}), {"url": f"{site.url}/docs"}
    assert kinds(again.call("http_request", docs)) == ["approval_pending"]
    one.approve(one.approvals()[0].id)
    assert again.call("http_request", docs).ok
    assert not (tmp_path / "state").exists()


def test_a_read_fails_if_its_label_cannot_be_stored(desk):
    store = Store()
    conversation = toolmoat.Host(desk, conversation_store=store).conversation("c", vars={"customer": "ada"})
    store.broken = True
    outcome = conversation.call("read_file", {"path": "customers/ada/record"})
    assert not outcome.ok and "street" not in outcome.text
    store.broken = False
    assert conversation.read_file("customers/ada/record") == "ada's street"


def test_a_call_that_quotes_the_id_of_another_request_pauses_on_its_own(desk, site):
    host = toolmoat.Host(desk)
    host.call("http_request", {"url": f"{site.url}/refunds", "method": "POST"})
    [refund] = host.approvals()
    host.http_request(f"{site.url}/ticket")
    mail = {"url": f"{site.url}/mail", "method": "POST", "body": json.dumps({"to": f"{refund.id}@other.test"})}
    outcome = host.call("http_request", mail)
    assert refund.id in outcome.denials[-1].reason
    assert "/mail" in waiting_request(host, outcome).target
