import asyncio
import http.client
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from gateways import MODEL, Rig, showing
from model_server import KEY, REPLY_USD, Fail, ModelServer, Say
from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput

from assay.errors import Denied, Unavailable
from assay.models import OverBudget, Tokens, relay
from assay.models.client import connect
from assay.models.spec import APIS, CHAT, MESSAGES, RESPONSES


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_call_is_forwarded_priced_and_on_record_before_its_reply_ends(rig, api, stream):
    rig = rig(Say(f"hello {KEY}"), usd=5)
    status, text = rig.post(api, stream=stream, model="a-dearer-one", service_tier="priority")
    assert status == 200 and "hello [redacted]" in text
    reserved, settled = rig.records
    assert (reserved.id, reserved.status, settled.status) == (settled.id, "reserved", "ok")
    assert settled.tokens == Tokens(1200, 50, 200)
    assert settled.usd == pytest.approx(REPLY_USD[MODEL]) == rig.charged
    (seen,) = rig.server.seen
    assert seen.body["model"] == MODEL and seen.limit
    assert "service_tier" not in seen.body and "OpenAI-Project" not in seen.headers


@pytest.mark.parametrize("api", APIS)
def test_the_cap_holds_under_parallel_calls_that_use_all_they_may(rig, api):
    rig = rig(Say("long", output=None, input=1500, delay=0.02), usd=1)
    choices = {"n": 3} if api == CHAT else {}

    def call(number):
        with rig.gateway.admit() as access:
            return rig.post(api, access.token, stream=bool(number % 2), max_tokens=9000, **choices)[0]

    with ThreadPoolExecutor(24) as pool:
        assert set(pool.map(call, range(48))) == {200, 402}
    billed = sum((taken - 200) * 2 + 200 * 0.1 + given * 10 for _, taken, given in rig.server.served) / 1e6
    assert 0.9 < billed <= 1 and rig.charged == pytest.approx(billed)
    assert max(sum(call.charge for call in rig.records[:n]) for n in range(len(rig.records))) <= 1


def test_calls_wait_where_only_those_in_flight_are_in_the_way(rig):
    rig = rig(Say("short", delay=0.02), usd=0.1)
    with ThreadPoolExecutor(10) as pool:
        assert {status for status, _ in pool.map(lambda _: rig.post(), range(10))} == {200}


def test_the_output_limit_falls_to_what_the_wallet_covers_and_thinking_with_it(rig):
    rig = rig(Say("ok"), usd=0.1)
    rig.post(MESSAGES, max_tokens=64000, thinking={"type": "enabled", "budget_tokens": 32000})
    body = rig.server.seen[0].body
    assert 1024 <= body["thinking"]["budget_tokens"] < body["max_tokens"] < 5000


def test_without_a_limit_or_a_price_a_call_passes_as_it_is(rig):
    rig = rig(Say("ok"), model="openai:home-made")
    assert rig.post()[0] == 200 and rig.server.seen[0].limit is None
    assert [(call.usd, call.charge, call.tokens.output) for call in rig.records] == [(None, 0, 50)]


def test_a_bill_above_the_worst_case_raises_later_reservations(rig):
    rig = rig(Say("padded", input=200_000), usd=1)
    assert [rig.post(max_tokens=100)[0] for _ in range(3)] == [200, 200, 402]
    assert rig.charged < 1


@pytest.mark.parametrize(
    "body",
    [
        {"previous_response_id": "resp_1"},
        showing({"type": "input_file", "file_id": "file_1"}),
        showing(*[{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}] * 9),
    ],
)
def test_input_that_the_request_does_not_show_is_reserved_for(rig, body):
    rig = rig(Say("ok"), usd=1)
    assert [rig.post(RESPONSES)[0], rig.post(RESPONSES, **body)[0]] == [200, 402]


def test_an_image_is_not_counted_by_its_bytes(rig):
    image = {"type": "image", "source": {"type": "base64", "data": "A" * 2_000_000}}
    assert rig(Say("ok"), usd=1).post(MESSAGES, **showing(image))[0] == 200


def test_what_cannot_be_bounded_or_read_is_not_forwarded(rig):
    rig = rig(Say("ok"))
    for body in (
        {"tools": [{"type": "web_search"}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]},
        {"web_search_options": {}},
        {"background": True},
        showing({"type": "image_url", "image_url": {"url": f"{rig.server.url}/a.png"}}),
        {"n": -1},
        {"max_tokens": "many"},
        {"tools": 3},
        {"raw": "[" * 100_000},
        {"raw": "[]"},
    ):
        assert rig.post(**body)[0] == 400, body
    assert rig.post("files")[0] == rig.post("responses/../files")[0] == 404
    with rig.gateway.admit() as earlier:
        pass
    assert rig.post(token=earlier.token)[0] == rig.post(token=KEY)[0] == 401
    assert rig.server.seen == []
    schema = {"type": "object", "properties": {"tools": {"type": "image", "url": "x"}}}
    assert rig.post(tools=[{"type": "function", "function": {"name": "f", "parameters": schema}}])[0] == 200


def test_a_redirect_is_not_followed(rig):
    with ModelServer(Say("ok")) as elsewhere:
        rig = rig(Fail(307, headers={"Location": f"{elsewhere.url}/v1/chat/completions"}))
        assert "redirects are not followed" in rig.post()[1]
        assert elsewhere.seen == []


@pytest.mark.parametrize(
    ("reply", "fix"), [(Fail(404), "check `model`"), (Fail(429, "insufficient_quota"), "credit")]
)
def test_a_lasting_fault_halts_the_caller(rig, reply, fix):
    rig = rig(reply)
    assert rig.post()[0] == rig.post()[0] == 403
    assert type(rig.access.halt) is Denied and fix in str(rig.access.halt) and len(rig.server.seen) == 1


def test_a_fault_of_one_request_goes_back_to_its_caller(rig):
    rig = rig(Fail(400, "too long"), Say("ok"))
    status, text = rig.post()
    assert (status, rig.charged, rig.post()[0]) == (400, 0, 200) and "too long" in text


def test_a_server_that_is_down_costs_nothing(rig):
    with ModelServer() as gone:
        pass
    rig = rig(base_url=gone.url, usd=1)
    assert (rig.post()[0], rig.charged, type(rig.access.halt)) == (424, 0, Unavailable)


def test_streams_that_keep_being_cut_halt_the_caller(rig):
    rig = rig(Say("half", broken="cut"))
    for _ in range(relay.ATTEMPTS):
        with pytest.raises(http.client.IncompleteRead):
            rig.post(stream=True)
    assert rig.post(stream=True)[0] == 424


def test_a_stream_flows_and_is_read_to_its_end_after_the_caller_has_gone(rig):
    rig = rig(Say("slow", delay=0.5))
    connection = rig.send(MESSAGES, stream=True)
    assert b"message_start" in connection.getresponse().readline() and not rig.server.served
    connection.close()
    until(lambda: len(rig.records) == 2)
    assert rig.charged == pytest.approx(rig.server.usd)


def test_closing_charges_a_call_in_flight_in_full():
    with ExitStack() as stack:
        rig = Rig(stack, Say("slow", delay=60), usd=1)
        connection = rig.send()
        until(lambda: rig.server.seen)
    connection.close()
    assert [call.status for call in rig.records] == ["reserved", "cut"]
    assert rig.wallet.spent == rig.charged == rig.records[0].charge


def test_a_call_that_cannot_be_recorded_is_not_made(rig):
    def record(call):
        raise OSError("disk full")

    rig = rig(Say("ok"), record=record)
    assert "disk full" in rig.post()[1] and rig.server.seen == []


KILLED = """
import os, sys, urllib.request
from assay.models import Wallet
from assay.models.endpoint import Endpoint
from assay.models.gateway import Gateway
from assay.models.spec import ModelSpec
from assay.secrets import Secrets

spec = ModelSpec(model=sys.argv[1])
record = lambda call: print(call.charge, flush=True)
gateway = Gateway(Endpoint.of(spec, os.environ), spec, Wallet(1), Secrets(), record)
with gateway, gateway.admit() as access:
    request = urllib.request.Request(gateway.url + "/v1/responses", b"{}", {"x-api-key": access.token})
    urllib.request.urlopen(request)
"""


def test_spending_survives_a_kill_in_the_middle_of_a_call(tmp_path):
    with ModelServer(Say("slow", delay=60)) as server:
        argv = [sys.executable, "-c", KILLED, f"openai:{MODEL}"]
        env = server.env | {"TMPDIR": str(tmp_path)}
        with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE) as assay:
            try:
                until(lambda: server.seen)
            finally:
                assay.kill()
            assert float(assay.stdout.read()) > server.seen[0].limit * 10 / 1e6


class Rating(BaseModel):
    stars: int


def test_the_client_gives_structured_output_in_parallel_until_the_money_ends(rig):
    rig = rig(Say('{"stars": 4}'), usd=0.05)

    async def rate():
        async with connect(rig.gateway) as model:
            return (await Agent(model, output_type=NativeOutput(Rating)).run("Rate this.")).output

    async def panel():
        return await asyncio.gather(*(rate() for _ in range(16)), return_exceptions=True)

    results = asyncio.run(panel())
    assert {type(result) for result in results} == {Rating, OverBudget}
    assert results.count(Rating(stars=4)) == len(rig.server.served) and rig.charged <= 0.05
