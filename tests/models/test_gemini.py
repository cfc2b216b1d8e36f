"""What the gateway forwards of a request to Google's API."""

import json

import pytest

from assay.models.gemini import GeminiRequest
from assay.models.request import Refused

HELLO = {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]}


def request(**fields):
    return GeminiRequest(json.dumps(HELLO | fields).encode(), "gemini-x", "streamGenerateContent", None)


def test_nothing_that_lifts_the_limit_on_its_cost_goes_on():
    settings = {"candidateCount": 8, "max_output_tokens": 9999, "responseModalities": ["IMAGE"], "topK": 3}
    asked = request(generationConfig=settings, cachedContent="stored", serviceTier="priority")
    assert json.loads(asked.encode(100, False)) == HELLO | {
        "generationConfig": {"topK": 3, "maxOutputTokens": 100}
    }


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"googleSearch": {}}]},
        {"tools": [{"functionDeclarations": [], "url_context": {}}]},
        {"contents": [{"parts": [{"fileData": {"fileUri": "files/one"}}]}]},
        {"contents": [{"parts": [{"functionResponse": {"parts": [{"file_data": {}}]}}]}]},
        {"contents": [{"parts": [{"inlineData": {"mimeType": "video/mp4", "data": ""}}]}]},
        {"contents": "Hello"},
    ],
)
def test_work_at_the_provider_is_refused(fields):
    with pytest.raises(Refused):
        request(**fields)
