import base64
import http.client
import io
from contextlib import ExitStack, suppress

import pypdfium2
import pytest
from gateways import MODEL, Rig, showing
from model_server import REPLY_USD, Fail, Say

from assay.errors import Unavailable
from assay.models import OverBudget, relay
from assay.models.request import COUNT
from assay.models.spec import APIS, CHAT, MESSAGES, RESPONSES

CLAUDE = "anthropic:claude-sonnet-5-5"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_refusal_in_place_of_a_reply_is_retried_and_free(rig, api, stream):
    rig = rig(Say("", broken="refused"), Say("", broken="refused"), Say("ok"), usd=5)
    status, text = rig.post(api, stream=stream)
    assert status == 200 and "Overloaded" not in text
    assert rig.charged == pytest.approx(REPLY_USD[MODEL])


@pytest.mark.parametrize("broken", ["cut", "error"])
@pytest.mark.parametrize("api", APIS)
def test_a_broken_stream_costs_about_what_it_can_have_used(rig, api, broken):
    rig = rig(Say("half", broken=broken, delay=0.2), usd=50)
    with suppress(http.client.IncompleteRead):
        rig.post(api, stream=True, max_tokens=128_000)
    reserved, cut = rig.records
    # At least 0.2 s of output at 300 tokens a second, and a short prompt.
    assert 60 * 10 / 1e6 + 0.001 < cut.usd < 0.05 < reserved.usd
    assert (cut.basis, rig.charged) == ("estimate", pytest.approx(cut.usd)) and rig.access.trouble


def test_a_cut_stream_pays_for_the_input_that_was_stated_and_the_output_that_came(rig):
    rig = rig(Say("word " * 8000, broken="cut", delay=0.05), Say("", input=20_200, broken="cut", delay=0.05))
    for api in (CHAT, MESSAGES):
        with pytest.raises(http.client.IncompleteRead):
            rig.post(api, stream=True)
    written, read = (call.usd for call in rig.records if call.status == "cut")
    assert written > 8000 * 10 / 1e6 and read > 20_000 * 2 / 1e6


def test_a_proxys_timeout_is_charged_only_if_a_model_had_time_to_work(rig, monkeypatch):
    rig = rig(Fail(504), usd=5)
    assert (rig.post()[0], rig.charged) == (424, 0)
    monkeypatch.setattr(relay, "SHORTEST_TIMEOUT", 0)
    with rig.gateway.admit() as access:
        rig.post(token=access.token)
    assert rig.charged > 0


def test_a_reply_without_usage_costs_an_estimate(rig):
    rig = rig(Say("ok", broken="usage"), usd=1)
    assert rig.post()[0] == 200 and 0.001 < rig.charged < rig.records[0].charge / 4


def test_a_huge_output_limit_reserves_a_small_share(rig):
    rig = rig(Say("ok"), usd=4)
    rig.post(max_tokens=900_000)
    assert rig.records[0].usd == pytest.approx(0.4) and 32_000 < rig.server.seen[0].limit < 40_000


def test_the_users_own_output_limit_is_reserved_whole(rig):
    rig = rig(Say("ok"), usd=4, max_tokens=100_000)
    rig.post()
    assert rig.server.seen[0].limit == 100_000


@pytest.mark.parametrize(("api", "share"), [(MESSAGES, 0.2), (CHAT, 1)])
def test_hanging_up_costs_the_reservation_only_where_the_provider_goes_on(api, share):
    with ExitStack() as stack:
        rig = Rig(stack, Say("slow", delay=60), usd=5)
        connection = rig.send(api, stream=api == MESSAGES)
        while not rig.server.seen:
            pass
    connection.close()
    assert 0 < rig.charged <= share * rig.records[0].usd
    assert (rig.records[1].basis == "reservation") == (share == 1)


def pdf(pages):
    document = pypdfium2.PdfDocument.new()
    for _ in range(pages):
        document.new_page(612, 792)
    saved = io.BytesIO()
    document.save(saved)
    document.close()
    return base64.b64encode(saved.getvalue() + b"%" + b"x" * 50_000).decode()


def attached(api, data):
    address = f"data:application/pdf;base64,{data}"
    part = {
        MESSAGES: {"type": "document", "source": {"type": "base64", "data": data}},
        RESPONSES: {"type": "input_file", "file_data": address},
        CHAT: {"type": "file", "file": {"file_data": address}},
    }
    return showing(part[api]) | {"max_tokens": 100}


@pytest.mark.parametrize("api", APIS)
def test_a_pdf_is_reserved_for_by_its_pages(rig, api):
    rig = rig(Say("ok"), usd=1)
    assert [rig.post(api, **attached(api, pdf(pages)))[0] for pages in (1, 11)] == [200, 200]
    one, eleven = (call.usd for call in rig.records if call.status == "reserved")
    assert one < 0.03 and 10 * 5000 * 2 / 1e6 <= eleven - one < 0.15
    assert rig.post(api, **attached(api, "bm8gUERG"))[0] == 402


def test_a_document_of_plain_text_counts_by_its_bytes(rig):
    document = {"type": "document", "source": {"type": "text", "data": "Some words."}}
    assert rig(Say("ok"), usd=0.5).post(MESSAGES, **showing(document))[0] == 200


@pytest.mark.parametrize(
    ("count", "halt"), [(50_000, type(None)), (None, OverBudget), (Fail(529), Unavailable)]
)
def test_a_large_request_is_bounded_by_the_providers_count(rig, count, halt):
    rig = rig(Say("ok"), usd=0.5, model=CLAUDE, serving={"count": count})
    rig.post(MESSAGES, **showing({"type": "text", "text": "word " * 50_000}))
    assert type(rig.access.halt) is halt and len(rig.server.served) == (count == 50_000)


def test_counting_is_forwarded_and_free(rig):
    rig = rig(Say("ok"), usd=0, model=CLAUDE, serving={"count": 12})
    assert (rig.post(COUNT), rig.records) == ((200, '{"input_tokens": 12}'), [])
    assert rig.post(COUNT, token="another")[0] == 401
    assert rig.post(COUNT, tools=[{"type": "web_search"}])[0] == 400
