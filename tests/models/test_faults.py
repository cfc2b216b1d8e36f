import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from gateways import showing
from model_server import Fail, Say

from assay.errors import Denied, Unavailable
from assay.models.faults import ProviderError, classify, find_reset_time
from assay.models.spec import MESSAGES


def body(message="Sorry.", **fields):
    return json.dumps({"error": {"message": message, **fields}})


def meaning(status, text):
    fault = classify(ProviderError.read(text, status), "failed", "fix the key")
    return {Unavailable: "wait", Denied: str(fault), type(None): "own"}[type(fault)]


@pytest.mark.parametrize(
    ("status", "text", "expected"),
    [
        (529, body("Overloaded", type="overloaded_error"), "wait"),
        (429, body(type="rate_limit_error"), "wait"),
        (429, body(code="slow_down"), "wait"),
        (429, body("You exceeded your current quota", status="RESOURCE_EXHAUSTED"), "wait"),
        (429, body("Too many tokens for this context window per minute"), "wait"),
        (503, "<html>Please log in to see the status page</html>", "wait"),
        (402, body(code=402, metadata={"limit_source": "openrouter_in_flight_budget"}), "wait"),
        (429, body(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "spend"),
        (400, body("You have reached your specified workspace API usage limits."), "spend"),
        (429, body(type="insufficient_quota", code="project_spend_limit_exceeded"), "spend"),
        (429, body(code="organization_usage_limit_exceeded"), "spend"),
        (402, body(code=402, metadata={"limit_source": "openrouter_key_limit"}), "spend"),
        (429, body(code="credit_balance_exhausted"), "credit"),
        (400, body("Your credit balance is too low to access the API."), "credit"),
        (402, "", "credit"),
        (401, body(), "key"),
        (403, body(), "key"),
        (404, body(), "`model`"),
        (400, body("nobody/nothing is not a valid model ID"), "`model`"),
        (403, body("This model requires moderation. Your input was flagged."), "own"),
        (400, body("prompt is too long"), "own"),
        (400, body("tools.0: `sign in` is no name for a certificate", type="invalid_request_error"), "own"),
        (413, "", "own"),
        (None, body(code="server_is_overloaded"), "wait"),
        (None, body(code="insufficient_quota"), "credit"),
        (None, body(code=402), "credit"),
        (None, body(code="context_length_exceeded"), "own"),
        (None, body(type="invalid_request_error"), "own"),
        (None, "API Error: Repeated 529 Overloaded errors", "wait"),
        (None, "API Error: Request rejected (429)", "wait"),
        (None, "You've hit your weekly limit", "wait"),
        (None, "You've hit your usage limit. Purchase more credits or try again at 3:05 PM.", "wait"),
        (None, "Selected model is at capacity. Please try a different model.", "wait"),
        (None, "Words that no release has printed yet", "wait"),
        (None, "Credit balance is too low", "credit"),
        (None, "Quota exceeded. Check your plan and billing details.", "credit"),
        (None, "Your workspace is out of credits.", "credit"),
        (None, "You hit your spend cap set in your workspace.", "spend"),
        (None, "Not logged in · Please run /login", "key"),
        (None, "unexpected status 401 Unauthorized", "key"),
        (None, "API Error: 400 messages: field required", "own"),
    ],
)
def test_what_an_error_means(status, text, expected):
    assert expected in meaning(status, text)


def test_any_body_can_be_read():
    draw = random.Random(0)
    keys = ["error", "message", "code", "type", "details", "metadata", "resets_at", "resets_in_seconds"]

    def value(depth):
        if depth and draw.random() < 0.6:
            return {draw.choice(keys): value(depth - 1) for _ in range(3)}
        return draw.choice([None, True, -1, 429, 10**400, "resets Feb 31, 99:99pm (../x)", [], [{}], ""])

    for _ in range(2000):
        error = ProviderError.read(json.dumps(value(3)))
        assert error.message and (error.retry_at is None or time.localtime(error.retry_at))
        classify(error, "", "")


@pytest.mark.parametrize(
    ("message", "moment"),
    [
        ("You've hit your limit · resets 2pm (Asia/Shanghai)", "2026-12-31T06:00:59"),
        ("resets 12:30pm (UTC)", "2026-12-30T12:30:59"),
        ("resets 12am (UTC)", "2026-12-31T00:00:59"),
        ("resets Jan 2, 10am (UTC)", "2027-01-02T10:00:59"),
        ("resets 11:50am (UTC)", "2026-12-30T11:50:59"),
    ],
)
def test_a_reset_in_words(message, moment):
    now = datetime(2026, 12, 30, 12, tzinfo=UTC).timestamp()
    assert find_reset_time(message, now) == datetime.fromisoformat(f"{moment}Z").timestamp()


def test_a_reset_without_a_zone_is_local_and_one_in_an_unknown_zone_is_not_guessed():
    assert (
        find_reset_time("Try again at Jan 2nd, 2027 3:05 PM.") == datetime(2027, 1, 2, 15, 5, 59).timestamp()
    )
    assert find_reset_time("resets 2pm (Moon/Base)") is find_reset_time("Try again later.") is None


def test_a_long_retry_after_is_handed_to_the_job(rig):
    rig = rig(Fail(429, headers={"Retry-After": "3600"}))
    assert (rig.post()[0], len(rig.server.seen)) == (424, 1)
    assert rig.access.halt.retry_at == pytest.approx(time.time() + 3600, abs=60)


@pytest.mark.parametrize("broken", ["refused", "error"])
def test_a_lasting_fault_inside_a_stream_halts_the_caller(rig, broken):
    rig = rig(Say("half", broken=broken, delay=0.05, error={"code": "insufficient_quota", "message": "No."}))
    rig.post(MESSAGES, stream=True)
    assert (type(rig.access.halt), len(rig.server.seen)) == (Denied, 1)


def test_a_caller_that_is_only_slowed_down_is_not_halted(rig):
    def one_in_ten(seen):
        if len(rig.server.seen) % 10:
            return Fail(429, headers={"Retry-After": "0.01"})
        return Say("ok")

    rig = rig(one_in_ten)
    with ThreadPoolExecutor(16) as pool:
        statuses = list(pool.map(lambda _: rig.post()[0], range(24)))
    assert statuses.count(200) > 6


def test_trouble_lasts_until_an_answer(rig):
    rig = rig(Say("half", broken="error", delay=0.05), Say("ok"))
    rig.post(stream=True)
    assert "Overloaded" in rig.access.trouble
    rig.post(stream=True)
    assert rig.access.trouble == ""


@pytest.mark.parametrize(
    ("counts", "words", "statuses"),
    [
        ((4096, 4096), (9000, 9000), [403, 403]),
        ((4096, 4096), (3500, 3900), [200, 403]),
        ((4096, 4500), (3500, 3900), [200, 200]),
    ],
)
def test_a_prompt_that_the_server_cut_stops_the_job(rig, counts, words, statuses):
    rig = rig(*(Say("ok", input=count) for count in counts), model="openai:qwen3:8b")
    replies = [rig.post(**showing({"type": "text", "text": "word " * count})) for count in words]
    assert [status for status, _ in replies] == statuses
    assert ("OLLAMA_CONTEXT_LENGTH" in replies[1][1]) == (403 in statuses)
