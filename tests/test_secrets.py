import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.secrets import MASK, Secrets

FILL = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6uX9b"
EDGE = "-----{} RSA PRIVATE KEY-----"
PRIVATE_KEY = "\n".join([EDGE.format("BEGIN"), FILL + "+/", FILL + "==", EDGE.format("END")])
PREFIXES = ("sk-", "sk-proj-", "sk-ant-api03-", "sk-or-v1-", "ghp_", "github_pat_", "hf_", "xoxb-", "glpat-")
TOKENS = [
    *(prefix + FILL for prefix in PREFIXES),
    "AKIA" + FILL[:16].upper(),
    "AIza" + FILL[:35],
    f"eyJ{FILL}.eyJ{FILL}.{FILL}",
    PRIVATE_KEY,
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:9])
def test_a_token_is_found_by_its_shape_in_text_and_in_json(token):
    assert Secrets().find(f"key = '{token}'") == {token}
    for lead in ("", "a\n", "\t", "é", '"', "\\", "-"):
        redacted = Secrets().redact(json.dumps({"said": f'{lead}{token}"\n'}))
        assert json.loads(redacted) == {"said": f'{lead}{MASK}"\n'}


@pytest.mark.parametrize(
    "text",
    [
        "commit " + "9fceb02d" * 5,
        "task-" + "0123abcd" * 8,
        "risk-or-v1-reward-of-a-long-and-winding-name",
        'class="sk-toggleable__label-arrow sk-estimator-doc-link"',
        "hf_hub_download_with_a_rather_long_name_indeed()",
        "MKVAKIAGHLEDRSTNQWYFCPMKV",
        f'line.startswith("{EDGE.format("BEGIN")}")',
    ],
)
def test_ordinary_text_is_untouched(text):
    assert Secrets().redact(text) == text


def test_the_environment_gives_its_keys_and_nothing_else():
    secret = {
        "OPENAI_API_KEY": "plain-1234",
        "DB_PASSWORD": "hunter2hunter2",
        "AWS_SECRET_ACCESS_KEY": "/" + FILL,
    }
    ordinary = {
        "ANTHROPIC_API_KEY": "not-needed",
        "PGPASSWORD": "postgres",
        "HF_TOKEN": "x1",
        "SORT_KEY": "1234567890",
        "SSH_KEY": "/home/ada/.ssh/id_ed25519",
        "TOKENIZERS_PARALLELISM": "false1234",
        "MONKEY": "capuchin-12",
    }
    assert Secrets.from_env(secret | ordinary).find(str(secret | ordinary)) == set(secret.values())


@settings(max_examples=50, deadline=None)
@given(st.text(min_size=4, max_size=20), st.text(max_size=10), st.booleans())
def test_any_value_leaves_json_whole(middle, around, ascii_only):
    value = f"KEY{middle}END"
    stored = json.dumps([f"{around} {value} {around}"], ensure_ascii=ascii_only)
    assert json.loads(Secrets([value]).redact(stored)) == [f"{around} {MASK} {around}"]


@pytest.mark.parametrize(
    "unit", ["sk-", "-eyJ", "hf_a", EDGE.format("BEGIN"), EDGE.format("BEGIN") + "\\" * 999]
)
def test_a_megabyte_of_near_misses_is_got_through(unit):
    """In quadratic time it would not end."""
    text = unit * (1_000_000 // len(unit))
    assert FILL not in Secrets([FILL]).redact(f"{text} {FILL}")
