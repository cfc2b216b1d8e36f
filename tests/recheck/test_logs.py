import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.errors import BadInput
from assay.loop.recheck import read_log, review

HEADER = "commit\tval_bpb\tmemory_gb\tstatus\tdescription\n"


@pytest.fixture
def log(tmp_path):
    def write(text, direction=None):
        (tmp_path / "log").write_bytes(text.encode())
        return read_log(tmp_path / "log", direction)

    return write


def gains(log):
    return [(keep.previous_commit, keep.commit, keep.gain) for keep in review(log, 0).details]


def json_lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def run(commit, metric, status="keep"):
    return {"run": 1, "commit": commit, "metric": metric, "status": status, "description": "an idea"}


def test_the_real_autoresearch_log(shared):
    found = review(read_log(shared / "data/logs/autoresearch-results.tsv"), 0.000695)
    assert (found.keeps, found.within_noise, found.metric, found.direction) == (22, 14, "val_bpb", "min")
    assert json.loads(json.dumps(asdict(found)))["details"][0]["previous_commit"] == "baseline"


def test_the_real_log_saved_from_a_european_spreadsheet(shared, log):
    original = shared / "data/logs/autoresearch-results.tsv"
    rows = [line.split("\t") for line in original.read_text().splitlines()]
    lines = [";".join([a, b.replace(".", ","), c.replace(".", ","), d.title(), e]) for a, b, c, d, e in rows]
    saved = log("\ufeffOvernight run;;;;\r\n;;;;\r\n" + "\r\n;;;;\r\n".join(lines))
    assert review(saved) == review(read_log(original))


def test_a_crash_is_no_score_and_no_start(log):
    read = log(
        HEADER + "x\t0.000000\t0\tcrash\t\na\t1.0\t1\tkeep\t\nb\t0.000000\t0\tcrash\t\nc\t0.9\t1\tkeep\t\n"
    )
    assert [(row.value, row.status) for row in read.rows] == [
        (None, "crash"),
        (1, "start"),
        (None, "crash"),
        (0.9, "keep"),
    ]
    assert gains(read) == [("a", "c", 0.1)]


def test_a_gain_equal_to_the_noise_is_outside_it(log):
    read = log(
        HEADER + "a\t1.0\t1\tkeep\t\nb\t0.9\t1\tkeep\t\nc\t0.85\t1\tkeep\t\nd\t0.86\t1\tkeep\tsimpler\n"
    )
    assert [keep.within_noise for keep in review(read, 0.1).details] == [False, True, True]


def test_direction_comes_from_keeps_then_discards_then_the_user(log):
    start = "commit,acc,status\na,0.5,keep\n"
    assert log(start + "b,0.6,keep\n").direction == "max"
    assert log(start + "b,0.6,discard\n").direction == "min"
    assert log(start + "b,0.6,keep\n", "min").direction == "min"
    with pytest.raises(BadInput, match="--direction"):
        log(start)


def test_uditgoenka(log):
    read = log(
        "# metric_direction: higher_is_better\n"
        "iteration\ttimestamp\tcommit\tmetric\tdelta\tguard\tguard-metric\tstatus\tdescription\n"
        "0\tnoon\ta\t85.2\t0.0\t-\t-\tbaseline\tinitial state\n"
        "1\tnoon\t-\t-\t-\t-\t-\tmetric-error\tno number\n"
        "2\tnoon\t-\t99\t-\t-\t-\thook-blocked\tlint\n"
        "3\tnoon\tb\t85.0\t-0.2\tpass\t-\tkeep (reworked)\tsimpler\n"
        "# resumed\n"
        "0\tnoon\tc\t10\t0.0\t-\t-\tbaseline\tagain\n"
        "1\tnoon\td\t12\t+2\tpass\t-\tkeep\tmore\n"
        "Total\t\t\t291.2\n"
    )
    assert (read.format, read.direction) == ("uditgoenka/autoresearch", "max")
    assert gains(read) == [("a", "b", -0.2), ("c", "d", 2)]


def test_pi_autoresearch_segments_hooks_and_a_torn_last_line(log):
    read = log(
        json_lines(
            {"type": "config", "metricName": "unused", "bestDirection": "higher"},
            {"type": "config", "metricName": "ms", "bestDirection": "lower"},
            run("a", 100),
            {"type": "hook", "stage": "after"},
            run("a", 1, "checks_failed"),
            run("b", 90),
            {"type": "config", "metricName": "accuracy", "bestDirection": "higher"},
            run("c", 0.5),
            run("c", 0, "crash"),
            run("d", 0.75),
        )
        + '{"run": 7, "comm'
    )
    assert gains(read) == [("a", "b", 10), ("c", "d", 0.25)]
    assert (read.metric, read.direction, read.notes) == (
        "accuracy",
        "max",
        ["Line 11 is cut short, and was left out."],
    )
    assert "`ms`" in review(read).notes[-1]


def test_openevolve_checkpoints_are_read_together(tmp_path):
    def save(checkpoint, name, iteration, metrics, parent="a", code=None, **metadata):
        folder = tmp_path / f"checkpoints/checkpoint_{checkpoint}/programs"
        folder.mkdir(parents=True, exist_ok=True)
        program = {"id": name, "code": code or name, "parent_id": parent, "iteration_found": iteration}
        (folder / f"{name}.json").write_text(json.dumps(program | {"metrics": metrics, "metadata": metadata}))

    save(5, "a", 0, {"combined_score": -3}, None)
    save(5, "z", 1, {"combined_score": -2}, changes="first")
    save(5, "timeout", 2, {"error": 0.0, "timeout": True})
    save(10, "a", 0, {"combined_score": -3}, None)
    save(10, "invalid", 6, {"combined_score": 0.0, "validity": 0.0})
    save(10, "c", 7, {"combined_score": -1.5})
    save(10, "migrant", 0, {"combined_score": -1.5}, "c", migrant=True)
    save(10, "copy", 8, {"combined_score": -1.5}, None, code="c")
    assert gains(read_log(tmp_path)) == [("a", "z", 1), ("z", "c", 0.5)]
    assert [row.commit for row in read_log(tmp_path / "checkpoints/checkpoint_10").rows] == [
        "a",
        "invalid",
        "c",
    ]


def test_openevolve_without_a_combined_score_takes_the_mean(tmp_path):
    (tmp_path / "programs").mkdir()
    (tmp_path / "metadata.json").write_text('{"feature_stats": {"size": {}}}')
    (tmp_path / "programs/a.json").write_text('{"metrics": {"x": 1, "y": 2, "size": 90, "ok": true}}')
    assert read_log(tmp_path).rows[0].value == 1.5


def test_shinka_is_read_without_a_trace(tmp_path):
    with closing(sqlite3.connect(tmp_path / "programs.sqlite")) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "CREATE TABLE programs (id, parent_id, code, timestamp, combined_score, correct, metadata)"
        )
        database.executemany(
            "INSERT INTO programs VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                ("b", "a", "y", 3, 1.5, 1, '{"patch_name": "wider"}'),
                ("a", None, "x", 1, 1.0, 1, None),
                ("copy", None, "x", 1, 1.0, 1, '{"_is_island_copy": true}'),
                ("wrong", "a", "z", 2, 9.0, 0, "{}"),
            ],
        )
    read = read_log(tmp_path)
    assert [row.status for row in read.rows] == ["start", "crash", "keep"]
    assert (gains(read), read.rows[-1].description) == ([("a", "b", 0.5)], "wider")
    assert [path.name for path in tmp_path.iterdir()] == ["programs.sqlite"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (HEADER, "no try in this log has a score"),
        (HEADER + "a\t1\t1\tkeeep\t\n", "line 2: the status is 'keeep'"),
        (HEADER + "a\tnan\t1\tkeep\t\n", "line 2: a kept try has no `val_bpb`"),
        (json_lines(run("a", 1)) + "{oops\n", "line 2: not a JSON object"),
        (json_lines({"type": "config", "bestDirection": "up"}), "line 1: `bestDirection` is 'up'"),
        ("SQLite format 3\0 and nothing more", "not a ShinkaEvolve database"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(log, text, message):
    with pytest.raises(BadInput, match=message):
        log(text)


def test_a_missing_log_or_a_senseless_noise_is_refused(tmp_path, log):
    with pytest.raises(BadInput, match="no checkpoint or log"):
        read_log(tmp_path)
    with pytest.raises(BadInput, match="No such file"):
        read_log(tmp_path / "absent.tsv")
    with pytest.raises(BadInput, match="--noise is nan"):
        review(log(HEADER + "a\t1\t1\tkeep\t\n"), float("nan"))


FIELDS = st.sampled_from(["type", "run", "metric", "status", "commit", "bestDirection"])
VALUES = st.sampled_from(
    ["config", "keep", "baseline", "crash", "discard", "lower", None, [], 0, 2.5, 10**400]
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.dictionaries(FIELDS, VALUES, max_size=2).map(lambda odd: run("a", 1) | odd), max_size=6))
def test_any_entries_give_a_review_or_bad_input(tmp_path_factory, entries):
    path = tmp_path_factory.getbasetemp() / "entries.jsonl"
    path.write_text(json_lines(*entries))
    try:
        found = review(read_log(path, "max"))
    except BadInput as error:
        assert str(path) in str(error)
    else:
        assert (
            len(json.loads(json.dumps(asdict(found), allow_nan=False))["details"])
            == found.keeps
            < len(entries)
        )
