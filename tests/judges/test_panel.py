import pytest

from assay.errors import BadInput
from assay.judges import new_numbers
from assay.judges.notes import family

ONE, HELD = {"model": "openai:one"}, {"model": "openai:two", "holdout": True}
WIT = {"dimensions": {"wit": "Is it funny?"}}


@pytest.mark.parametrize(
    ("judges", "keys", "cause"),
    [
        ([], {}, "`judges` is required"),
        ([HELD], {}, "without `holdout`"),
        ([ONE, ONE], {}, "its own `name`"),
        ([{"model": "one"}], {}, "PROVIDER:NAME"),
        ([{"name": "one"}], {}, "`judges.model` is required"),
        ([ONE], {"repeat": 2}, "did you mean `repeats`"),
        ([ONE], {"evidence": ["notes/*.md"]}, "no file matches"),
        ([ONE], {"rubric": {"dimensions": {}}}, "`dimensions`"),
        ([ONE], {"rubric": WIT | {"scale": [10, 1]}}, "`scale`"),
        ([ONE], {"rubric": WIT | {"verdicts": ["yes", "Yes"]}}, "`verdicts`"),
    ],
)
def test_a_bad_panel_is_refused(court, judges, keys, cause):
    with pytest.raises(BadInput, match=f"panel.toml.*{cause}"):
        court.panel(judges, **keys).load()


def test_the_fingerprint_follows_what_sets_the_scale(court):
    def fingerprint(judges=(ONE,), **keys):
        return court.panel(judges, **keys).load().fingerprint()

    court.write("a.md", "One fact.")
    plain = fingerprint()
    backed = fingerprint(evidence="a.md")
    assert plain == fingerprint([ONE | {"name": "x", "base_url": "http://127.0.0.1:1"}, HELD], usd=3)
    court.write("a.md", "Another fact.")
    changed = [fingerprint([ONE | {"effort": "high"}]), fingerprint([{"model": "openai:two"}])]
    changed += [
        fingerprint(rubric=WIT),
        fingerprint(rubric=WIT | {"scale": [0, 5]}),
        fingerprint(evidence="a.md"),
    ]
    assert len({plain, backed, *changed}) == 7


def test_a_family_is_told_by_the_name_and_not_the_provider():
    assert family("openrouter:anthropic/claude-opus-5") == family("anthropic:sonnet") == family("claude")
    assert family("openai:o3-mini") == family("codex") != family("openai:qwen3:8b")
    assert family("openai:smollm2") == family("openai:SmolLM3-3B") != family("openai:phi4")


@pytest.mark.parametrize(
    ("known", "after", "new"),
    [
        ("1200 users", "1,200 users, or 1.2k, or 1\u202f200, or twelve hundred", []),
        ("1,234 users", "1.2k users", ["1.2k"]),
        ("$3,000,000", "$3m, $3M or 3 million, in 3m", ["3m"]),
        ("12% churn", "12 %, twelve percent, 0.12 or 12.0%", []),
        ("12 clinics", "12% of them", ["12%"]),
        ("-5 degrees, 10-20 days", "5 degrees, 10 to 20 days", ["5"]),
        ("", "1. First\n  2) Next\n## 3.1 Plan\n- **4.** See Section 5 and [6] [it](http://x/7)", []),
        ("", "## 40 customers\n- 3.5 stars\n2019. A year", ["40", "3.5", "2019"]),
        ("1. Go\n2. Stop", "We have 2 customers", ["2"]),
        ("", "No one in Q3 uses B2B or S3; one day they may", []),
        ("205 sites", "Two hundred and five sites, forty-two towns, a dozen ports", ["forty-two", "dozen"]),
        ("", "It is 10x faster: **99.9%**, _7_ and 7 again, at \uff18 ms", ["10", "99.9%", "7", "8"]),
        ("version 1.2.3, in 2025.", "1.2.3 or 1.2.4, by 2025", ["1.2.4"]),
        ("a,b\n17,250\n4,9", "17 of 250, and 9", []),
        ("", "We reached USD500 and grew x30", ["500", "30"]),
    ],
)
def test_new_numbers(known, after, new):
    assert new_numbers(known, after, []) == new_numbers("", after, ["", known]) == new
