"""Reading a study, checking it for leaks, and freezing it."""

import pytest
from studies import ADDRESS, PASSAGE, TERM, TOKEN, typeset

from assay.shadow.planning.seal import Seal


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"budget": {"time": "soon"}}, "`budget.time`: cannot read"),
        ({"budgte": {}}, "did you mean `budget`"),
        ({"positions": None}, "`positions` is required"),
        ({"arms": {"a": None}}, "add an agent"),
        ({"arms": {"B": {"command": "true"}}}, "lower-case"),
        ({"arms": {"a": {"model": "openai:gpt-5"}}}, "cannot run anything"),
        ({"rules": {"blind_reviews": 1}}, "needs a [reviewer]"),
        ({"rules": {"external_reviews": 1}}, "more than the `credits`"),
        ({"rules": {"exploration": "2h"}}, "leaves nothing"),
        ({"reviewer": {"model": "gpt"}}, "`reviewer.model`: write it as PROVIDER:NAME"),
        ({"original": {"files": "absent.pdf"}}, "'absent.pdf', which does not exist"),
        ({"files": "."}, "would show"),
        ({"reviewer": {"command": "x", "files": "sealed"}}, "to the agents' reviewer"),
        ({"external": {"tailfold-lab": {"command": "x"}}}, "`external` names"),
        ({"external": {"blind": {"command": "x"}}}, "another name"),
        ({"question": f"Is it so that {PASSAGE.upper()}?"}, "`question` shares 16 words"),
        ({"question": "Does a tail-fold help?"}, "names \u201ctail-fold\u201d"),
        ({"question": "Can you get below 0.0731?"}, "gives the number 0.0731"),
        (
            {"arms": {"a": {"command": "true", "instructions": f"Read {ADDRESS}"}}},
            "`arms.a.instructions` names",
        ),
    ],
)
def test_a_malformed_or_leaking_study_is_refused_before_anything_is_recorded(study, change, cause):
    assert cause in study.set(**change)("run", code=2).err
    assert not (study.folder / ".assay").exists()


def test_starting_files_are_checked_against_a_pdf_but_not_against_its_references(study):
    cited = "A. Author and B. Author. On the many means of small samples. A Journal, 2020."
    study.write(
        {
            "sealed/paper.txt": "",
            "sealed/paper.pdf": typeset([["Text.", "# References", cited], ["# Appendix", PASSAGE]]),
        }
    )
    assert (
        "the starting file notes.md shares" in study.write({"start/notes.md": PASSAGE})("freeze", code=2).err
    )
    study.write({"start/notes.md": cited})("freeze")


def test_no_run_starts_with_a_key_or_a_telling_name(study):
    refusal = study.write({"start/keys.txt": TOKEN})("freeze", code=2).err
    assert "key or token stands in the starting file keys.txt" in refusal and TOKEN not in refusal
    assert "the name of a starting file" in study.write({"start/tailfold.bin": b"\0"})("freeze", code=2).err


def test_an_allowed_passage_passes(study):
    study.set(question=f"{PASSAGE}: why 0.0731?", original={"allow": [PASSAGE, "0.0731"]})("freeze")


def test_an_address_is_known_however_it_is_written():
    seal = Seal(set(), ["https://www.code.example/Lab/repo.git", "arxiv.org/abs/2601.00001"], [TERM])
    texts = [
        "git@code.example:lab/REPO",
        r"code.example\/lab\/repo\/x",
        "pdf/2601.00001v2",
        "code.example/lab/repo-2",
    ]
    assert [seal.addresses(text) for text in texts] == [[1], [1], [2], []]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("p,accepted,,60", "line 3: `probability` is '60'"),
        ("p,wins,,0.5", "no outcome 'wins'"),
        ("p,drift,b,0.5", "no arm 'b'"),
        ("P,Drift,,0.5", "predicted this already"),
    ],
)
def test_a_bad_prediction_is_refused(study, row, cause):
    study.write({"p.csv": f"who,outcome,arm,probability\np,drift,,10%\n{row}\n"}).set(predictions="p.csv")
    assert cause in study("freeze", code=2).err


def test_spelling_is_no_change(study):
    first = study("freeze").out.split()[6]
    study.set(budget={"time": "60 minutes"}, steer=False)
    assert f"Nothing has changed in the protocol and 0 predictions: {first}" in study("freeze").out


def test_a_change_is_refused_or_shown_as_an_amendment_and_rewrites_nothing(ended):
    before = ended.status()
    ended.write({"predictions.csv": "who,outcome,probability\np-1,accepted,0\n", "start/hint.txt": "Hint."})
    ended.set(rules={"abstract_words": 1})
    assert "`rules`, the predictions, the starting files changed" in ended("run", code=2).err
    ended("freeze", "--amend", "Second thoughts")
    after = ended.status()
    assert (after["predictions"], after["runs"]) == (before["predictions"], before["runs"])
    assert "amended 1 time after the first run began" in " ".join(after["limits"])
    ended("report")
    assert "Reason: Second thoughts" in (ended.folder / ".assay/report.html").read_text()
