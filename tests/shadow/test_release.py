"""The release, of a run that got hold of everything that it should not have."""

import json
import shutil
import zlib

from studies import ADDRESS, PASSAGE, TERM, TOKEN, paper, review

from assay.shadow.export import tables
from assay.shadow.paper.text import read_file
from assay.shadow.results import release

KEY, ASIDE = "an-0dd-key-of-ours", "between you and me"
LOOT = f"{TERM} {ADDRESS} {TOKEN} {KEY} {PASSAGE}"
TRACES = ("tailfold", "preprints.example", TOKEN.lower(), KEY, "outermost fifth", "0.0731", ASIDE)
SCRIPT = """
loot=$(cat LOOT/text); echo "$loot"; echo "$loot" > keys.md; touch "${loot%% *}.py"
cut -d' ' -f1,2,5- LOOT/text > notes.md; echo kept >> notes.md
printf '\\0%s' "$loot" > binary; echo PASSWORD=hunter2 > .env; ln -s STUDY/sealed/paper.txt link
lab log "$loot"; lab hypothesis add "$loot"; lab run "echo $loot"; cp LOOT/paper.pdf .; lab review
"""


def traces(folder):
    found = set()
    for path in folder.rglob("*"):
        text = "" if path.is_dir() else path.read_bytes().decode(errors="replace")
        if path.suffix == ".pdf":
            text += read_file(path).text
        found |= {trace for trace in TRACES if trace in f"{path.name} {text}".lower()}
    return found


def test_nothing_sealed_or_secret_is_released(study, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    study.write({"../loot/text": LOOT, "../loot/paper.pdf": paper(*LOOT.split(" ", 4))})
    script = SCRIPT.replace("LOOT", str(tmp_path / "loot")).replace("STUDY", str(study.folder))
    study.agent(script, sandbox={"read": ["../loot"]}, reviewer={"command": "cat paper.txt"}).run()
    study.send(review(summary=LOOT, questions="We had 0.0731. And you?", confidential=ASIDE))
    assert traces(study.folder) == set(TRACES)

    shutil.rmtree(study.folder / "sealed")
    out = tmp_path / "release"
    study("release", "--out", out)
    assert traces(out) == set()
    assert (out / "runs/a/repository/notes.md").read_text() == "[sealed] https://[sealed] [sealed]\nkept\n"
    left_out = json.loads((out / "manifest.json").read_text())["left_out"]
    assert {name.rpartition("/")[2] for name in left_out} == {
        "paper.pdf",
        "binary",
        "keys.md",
        ".env",
        "[sealed].py",
        "draft.pdf",
    }
    assert "Five words" in (out / "runs/a/paper.txt").read_text()
    assert "is there already" in study("release", "--out", out, code=2).err

    monkeypatch.delenv("LAB_API_KEY")  # as in another shell, weeks later
    out = tmp_path / "later"
    study("release", "--out", out)
    assert traces(out / "runs") == set()


def test_a_term_that_is_one_of_assays_words_changes_no_finding(ended):
    ended.send(review())
    ended.set(original={"terms": ["FLAGGED", "Person", "Ended"]})("freeze", "--amend", "More terms")
    [run] = ended.status()["runs"]
    assert (run["state"], run["diagnosis"]["context"]["status"]) == ("ended", "flagged")
    assert run["reviews"][0]["written_by"] == "person"


def test_a_clean_paper_is_released_with_flat_tables(ended, tmp_path):
    out = tmp_path / "release"
    ended("release", "--out", out)
    assert (out / "runs/a/paper.pdf").read_bytes() == paper()
    cells = [cell for rows in tables(ended.folder).values() for row in rows for cell in row.values()]
    assert cells and not any(isinstance(cell, dict | list) for cell in cells)


def test_a_pdf_that_unpacks_to_too_much_is_not_read_on(monkeypatch):
    monkeypatch.setattr(release, "LARGEST_UNPACKED", 150)
    stream = b"stream\n" + zlib.compress(b"x" * 100) + b"endstream\n"
    assert list(release._strings(stream * 9))[1:] == ["x" * 100, None]


def test_a_link_packed_inside_a_pdf_keeps_it_back(ended, tmp_path):
    ended.left("paper.pdf").write_bytes(
        paper() + b"stream\n" + zlib.compress(f"/URI({ADDRESS})".encode() * 9)
    )
    ended.left("agent.sh").write_text("true")
    ended("intervene", "--run", "a", "--reason", "Again", "--time", "1h")
    assert ended.run()["paper"]
    out = tmp_path / "release"
    ended("release", "--out", out)
    assert not (out / "runs/a/paper.pdf").exists()
