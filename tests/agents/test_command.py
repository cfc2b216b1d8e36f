import subprocess
import sys

import pytest

from assay.agents import AgentSpec
from assay.agents.program import events
from assay.config import load_toml
from assay.errors import BadInput


@pytest.mark.parametrize(
    ("command", "ended", "summary", "reason"),
    [
        ('cat "$ASSAY_BRIEF" > x.py; echo first; echo " last "; echo', "done", "last", ""),
        ("echo tried; echo broke >&2; exit 3", "crash", "tried", "exited with status 3: broke"),
        ("sleep 60", "timeout", "", "timed out"),
    ],
)
def test_how_a_command_ends(desk, command, ended, summary, reason):
    work = desk.hire(command=command).work(desk.assign(seconds=0.2 if ended == "timeout" else 60))
    assert (work.ended, work.summary, desk.records) == (ended, summary, [])
    assert work.reason.startswith(reason)
    assert desk.read() == ("Raise x." if ended == "done" else "x = 1\n")


def test_a_plain_command_loads_no_model_library():
    script = """
import sys
from assay.agents import AgentSpec, open_agent
with open_agent(AgentSpec(command="true"), None, None, None, None):
    print(sorted({"aiohttp", "genai_prices", "pydantic_ai"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ("", "say who works"),
        ('command = "a"\nagent = "codex"', "keep one"),
        ('model = "gpt-5"', "PROVIDER:NAME"),
        ('model = "openai:"', "PROVIDER:NAME"),
        ('agent = "claude"\nmodel = "openai:gpt-5"', "speaks the API of anthropic"),
        ('command = "a"\neffort = "low"', "`effort` needs `model`"),
        ('model = "openai:m"\nlogin = true', "`login` needs an `agent"),
        ('model = "openai:m"\nbase_url = "localhost:8080"', "http or https"),
        ('model = "openai:m"\nbase_url = "http://me:word@localhost"', "no password"),
        ('model = "openai:m"\nprice = { input = 1 }', "`price.output` is required"),
    ],
)
def test_a_bad_table_says_how_to_fix_it(tmp_path, table, fault):
    (tmp_path / "agent.toml").write_text(table)
    with pytest.raises(BadInput, match=fault):
        load_toml(tmp_path / "agent.toml", AgentSpec)


def test_half_an_emoji_from_a_program_is_replaced():
    assert list(events('noise\n{"cut\n{"result": "wider \\ud83d"}\n')) == [{"result": "wider ?"}]
