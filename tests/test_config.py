import json
import os
from pathlib import Path

import pytest

from assay import config
from assay.audit.rules.quantities import quantities
from assay.errors import BadInput
from assay.judges.labels import label
from assay.text import tables
from assay.text.metrics import NoScore, OutputReading

BOMB = "a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (config.toml_table, "a." * 400_000 + "a = 1", "100 levels"),
        (config.toml_table, "x = {" + '"a" . ' * 100_000 + "a = 1}", "100 levels"),
        (config.toml_table, "a = 1\nb =\xa02", "line 2.*no-break space"),
        (config.toml_table, "a = \u201cb\u201d", "left double quotation mark"),
        (config.toml_table, "```toml\na = 1\n```", "remove the ``` lines"),
        (config.parse_json, "{\u201ca\u201d: 1}", "left double quotation mark"),
        (config.parse_json, "\n", "is empty"),
        (config.parse_json, '{"gold": 1, "gold": 0}', "'gold' has two values"),
        (config.parse_yaml, BOMB, "100,000 values"),
        (config.parse_yaml, "&a [*a]", "100 levels"),
        (config.parse_yaml, "a: !!bool maybe", "put it in quotes"),
        (config.parse_yaml, "a: 1\n---\na: 2", "several documents"),
        (config.parse_yaml, 'a: "\\UFFFFFFFF"', "not valid YAML"),
    ],
    ids=lambda value: ascii(value[:20]) if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(parse, text, cause):
    with pytest.raises(BadInput, match=f"^file.*{cause}"):
        parse("file", text)


@pytest.mark.parametrize("parse", [config.parse_json, config.parse_yaml])
def test_nesting_is_read_up_to_its_limit(parse):
    text = "[" * 100 + "]" * 100
    assert json.dumps(parse("file", text)) == text
    with pytest.raises(BadInput, match="100 levels"):
        parse("file", f"[{text}]")


def test_json_gives_text_that_can_be_printed():
    assert config.parse_json("file", r'["cut \ud83d", "\ud83d\ude00"]') == ["cut ?", "\U0001f600"]
    assert config.json_object(r'{"a": "\ud83d"}') == {"a": "?"}


def test_a_key_may_repeat_its_value():
    assert list(config.parse_json("file", '{"a": [1], "b": NaN, "a": [1]}')) == ["a", "b"]


def test_a_pipe_is_read_and_held_to_the_limit():
    def piped(content):
        out, into = os.pipe()
        with open(out, "rb"):
            with open(into, "wb") as file:
                file.write(content)
            return config.read_text(Path(f"/dev/fd/{out}"), 10)

    assert piped(b"a\r\nb") == "a\nb"
    with pytest.raises(BadInput, match="limit of 10 bytes"):
        piped(b"a" * 11)


def test_a_table_is_held_to_its_rows_and_cells(monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    assert len(tables.parse_table(Path("t"), "a,b\n1,2\n,\n3,4\n", ["a"]).records) == 2
    with pytest.raises(BadInput, match="2 rows"):
        tables.parse_table(Path("t"), "a,b\n" + "1,2\n" * 3, ["a"])
    with pytest.raises(BadInput, match="10,000,000 cells"):
        tables.parse_table(Path("t"), ",".join(f"c{n}" for n in range(1000)) + "\n1" * 10_002, ["c0"])


def test_a_long_run_of_accents_loses_none():
    assert config.nfkc("\ufb01 e\u0301") == "fi \xe9"
    marks = "\u0301\u0316" * 200_000
    assert sorted(config.nfkc(marks)) == sorted(marks)


def test_a_full_stop_makes_no_new_label():
    assert [label(cell) for cell in ("Fail.", "1.", "n.a.")] == ["fail", "1", "n.a."]


def test_what_only_looks_like_a_number_is_none():
    with pytest.raises(NoScore, match="not one plain number"):
        OutputReading().read("acc: \u0131nf").value("acc")
    assert all(each.value < 1e30 for each in quantities("2" + ",000" * 400))
