"""Which key goes to which address. The servers are scripted."""

import pytest
from model_server import KEY, ModelServer, Say
from pydantic import ValidationError

from assay.errors import BadInput
from assay.models.endpoint import Endpoint
from assay.models.spec import MESSAGES, ModelSpec

KEYS = {"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a", "ANTHROPIC_AUTH_TOKEN": "t"}
OURS = "https://gateway.example/team"
EDIT = Say("Two.\n\nx\n```\n2\n```")
PLAIN_KEY = "unshaped0key0value"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("base_url", "gets_key"),
    [
        (f"{OURS}/v1", True),
        (OURS, True),
        ("https://GATEWAY.example:443/team/v1/", True),
        ("https://gateway.example/other/v1", False),
        ("https://gateway.example/teammate/v1", False),
        (f"{OURS}/../other/v1", False),
        (f"{OURS}/%2e%2e/other/v1", False),
        ("https://gateway.example:8443/team/v1", False),
        ("http://gateway.example/team/v1", False),
        ("https://api.openai.com.example/v1", False),
    ],
)
def test_a_key_goes_only_to_the_address_in_the_environment(provider, base_url, gets_key):
    env = KEYS | {f"{provider.upper()}_BASE_URL": f"{OURS}/v1"}
    assert bool(Endpoint.of(ModelSpec(model=f"{provider}:m", base_url=base_url), env).key) == gets_key


def test_one_providers_address_does_not_get_anothers_key():
    spec = ModelSpec(model="anthropic:m", base_url=OURS)
    assert Endpoint.of(spec, KEYS | {"OPENAI_BASE_URL": OURS}).key == ""


@pytest.mark.parametrize("base_url", ["http://api.openai.com/v1", "https://api.openai.com:8443/v1"])
def test_a_providers_host_is_not_enough(base_url):
    with pytest.raises(BadInput, match="is not the address of openai"):
        Endpoint.of(ModelSpec(model="openai:m", base_url=base_url), KEYS)


def test_key_env_that_is_not_set_does_not_fall_back_on_the_providers_key():
    with pytest.raises(BadInput, match=f"UNSET_KEY to {OURS}, and it is not set"):
        Endpoint.of(ModelSpec(model="openai:m", base_url=OURS, key_env="UNSET_KEY"), KEYS)


@pytest.mark.parametrize("key_env", ["$NAME", "two words", "hf_" + "a1" * 20])
def test_key_env_is_a_name(key_env):
    with pytest.raises(ValidationError, match="should name a variable"):
        ModelSpec(key_env=key_env)


def test_an_unset_key_env_leaves_stored_digests_as_they_were():
    assert "key_env" not in ModelSpec(model="openai:m").model_dump()


@pytest.mark.parametrize(("variable", "header"), [("OWN_KEY", "x-api-key"), ("OWN_TOKEN", "authorization")])
def test_messages_take_a_key_and_a_token_in_different_headers(rig, variable, header):
    rig = rig(Say("ok"), model="anthropic:m", key_env=variable, env={variable: KEY})
    assert rig.post(MESSAGES, max_tokens=9)[0] == 200
    assert [name.lower() for name, value in rig.server.seen[0].headers.items() if KEY in value] == [header]


@pytest.mark.slow
def test_a_401_names_key_env_and_the_run_goes_on_with_it(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("THEIR_SERVER", PLAIN_KEY)
    with ModelServer(EDIT, key=PLAIN_KEY) as server:
        url = f"{server.url}/v1"
        project.number().task(proposer={"model": "openai:m", "base_url": url}, budget={"tries": 1})
        assert 'add `key_env = "NAME"`' in project.assay("run", code=1).err
        ran = project.task(proposer={"key_env": "THEIR_SERVER"}).assay("run", "--json")
    assert ran.err.startswith(f"The value of THEIR_SERVER will be sent to {url}")
    assert ran.json["best"]["try"] == 1
    assert not any(KEY in str(seen.headers) for seen in server.seen)


def test_the_value_of_key_env_is_masked_before_any_model_is_called(project, monkeypatch):
    monkeypatch.setenv("MY_ACCESS", PLAIN_KEY)
    project.number().task(proposer={"model": "openai:m", "base_url": OURS, "key_env": "MY_ACCESS"})
    project.task(score={"run": "echo got $MY_ACCESS; cp x $ASSAY_OUT"}, sandbox={"env": ["MY_ACCESS"]})
    status = project.assay("try", "--json").json["run"]
    assert "got [redacted]" in project.printed(0, "run")
    assert any("MY_ACCESS" in gap for gap in status["unenforced"])
