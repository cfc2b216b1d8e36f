import pytest

from assay.errors import BadInput
from assay.models import Tokens
from assay.models.billing.prices import find_tariff
from assay.models.endpoint import Endpoint
from assay.models.spec import ModelSpec, Price

KEYS = {"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a", "OPENROUTER_API_KEY": "r"}
LOCAL = "http://127.0.0.1:8080"


@pytest.mark.parametrize(
    ("model", "base_url", "env", "url", "key"),
    [
        ("openai:m", None, KEYS, "https://api.openai.com/v1", "o"),
        ("Anthropic:m", None, KEYS, "https://api.anthropic.com/v1", "a"),
        ("anthropic:m", f"{LOCAL}/v1/", {}, f"{LOCAL}/v1", ""),
        ("anthropic:m", None, {"ANTHROPIC_BASE_URL": LOCAL, "OPENAI_API_KEY": "o"}, f"{LOCAL}/v1", ""),
        ("openai:m", f"{LOCAL}/api", KEYS | {"OPENAI_BASE_URL": LOCAL}, f"{LOCAL}/api", "o"),
        ("openai:m", "https://openrouter.ai/api/v1", KEYS, "https://openrouter.ai/api/v1", "r"),
    ],
)
def test_the_address_and_the_key_that_goes_there(model, base_url, env, url, key):
    endpoint = Endpoint.of(ModelSpec(model=model, base_url=base_url), env)
    assert (endpoint.model, endpoint.url, endpoint.key) == ("m", url, key)


@pytest.mark.parametrize(
    ("env", "fault"),
    [
        ({"OPENAI_API_KEY": "a\nb: c"}, "characters"),
        ({"OPENAI_BASE_URL": "localhost:1"}, "OPENAI_BASE_URL: should"),
    ],
)
def test_a_bad_variable_is_named(env, fault):
    with pytest.raises(BadInput, match=fault):
        Endpoint.of(ModelSpec(model="openai:m"), env)


def test_prices_are_the_users_else_listed_else_none():
    tokens = Tokens(input=4000, output=1000, cache_read=1000, cache_write=2000, cache_write_1h=1000)
    listed = find_tariff("claude-sonnet-4-5", "anthropic", LOCAL)
    assert listed.usd(tokens) == pytest.approx((3 + 0.3 + 3.75 + 6 + 15) / 1000)
    own = find_tariff("claude-sonnet-4-5", "anthropic", price=Price(input=1, output=2, cache_read=0.5))
    assert own.usd(tokens) == pytest.approx((3 + 0.5 + 2) / 1000)
    assert find_tariff("qwen3:8b", "openai", LOCAL) is None


def test_bedrocks_messages_api_is_reached_and_priced():
    url = "https://bedrock-mantle.us-east-1.api.aws/anthropic"
    spec = ModelSpec(model="anthropic:anthropic.claude-sonnet-4-5", base_url=url)
    endpoint = Endpoint.of(spec, KEYS | {"CLAUDE_CODE_USE_BEDROCK": "1"}, "anthropic")
    assert (endpoint.url, endpoint.model) == (f"{url}/v1", "anthropic.claude-sonnet-4-5")
    assert find_tariff(endpoint.model, "anthropic", endpoint.url).usd(Tokens(input=1000)) >= 0.003


@pytest.mark.parametrize(
    ("base_url", "env"),
    [
        (None, {"CLAUDE_CODE_USE_BEDROCK": "1"}),
        (None, KEYS | {"CLAUDE_CODE_USE_VERTEX": "true"}),
        ("https://bedrock-runtime.us-east-1.amazonaws.com", KEYS),
        ("https://us-east5-aiplatform.googleapis.com/v1/projects/p", KEYS),
    ],
)
def test_a_clouds_own_api_is_refused(base_url, env):
    with pytest.raises(BadInput, match=r"Bedrock, Vertex.*`base_url`"):
        Endpoint.of(ModelSpec(base_url=base_url), env, "anthropic")
