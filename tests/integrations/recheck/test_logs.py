import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.errors import BadInput
from assay.integrations.recheck import read_log, review

HEADER = "commit\tval_bpb\tmemory_gb\tstatus\tdescription\n"


@pytest.fixture
def log(tmp_path):
    def write(text, direction=None, metric=None):
        (tmp_path / "log").write_bytes(text.encode())
        return read_log(tmp_path / "log", direction, metric)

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
    assert (read.metric, read.direction) == ("accuracy", "max")
    assert read.notes[0].startswith("Line 11: left out, since it is cut short")
    assert "`ms`" in review(read).notes[-1]


def test_ports_of_pi_autoresearch_put_the_header_in_each_try(log):
    header = {"metricName": "points", "direction": "lower"}
    tries = [(0, "a", 5), (0, "b", 6), (1, "c", 50), (1, "d", 40)]
    text = json_lines(*(run(name, value) | header | {"segment": at} for at, name, value in tries))
    read = log(text.replace("\n", "\n{oops\n", 1))
    assert (read.metric, gains(read)) == ("points", [("a", "b", -1), ("c", "d", 10)])
    assert read.notes[0].startswith("Line 2: left out")


def test_another_of_pi_autoresearchs_metrics_can_be_named(log):
    text = json_lines(
        {"type": "config", "metricName": "points", "bestDirection": "higher"},
        run("a", 1, "discard") | {"metrics": {"parse_ms": 9}},
        run("b", 2) | {"metrics": {"parse_ms": 6}},
    )
    assert gains(log(text)) == [("a", "b", 1)]
    assert gains(log(text, metric="parse_ms")) == [("a", "b", 3)]
    with pytest.raises(BadInput, match="has `points`, `parse_ms`"):
        log(text, metric="parse")
    with pytest.raises(BadInput, match="give --metric with one of `parse_ms`"):
        log(text.replace('"metric":', '"unused":'))


def save_run(folder, run, scores, began, gap=10, lost=0):
    (folder / "programs").mkdir(exist_ok=True)
    for at, value in list(enumerate(scores))[lost:]:
        program = {
            "id": f"{run}{at}",
            "code": f"{run}{at}" if at else "start",
            "parent_id": f"{run}{at - 1}" if at else None,
            "iteration_found": at,
            "timestamp": began + gap * at,
            "metrics": {"combined_score": value, "size": 10 - at},
        }
        (folder / f"programs/{run}{at}.json").write_text(json.dumps(program))


@pytest.mark.parametrize("began", [1000, 5], ids=["one after the other", "at the same time"])
def test_openevolve_runs_in_one_folder_are_kept_apart(tmp_path, began):
    save_run(tmp_path, "a", [1, 2, 4], 0)
    save_run(tmp_path, "b", [100, 300], began)
    read = read_log(tmp_path)
    assert gains(read) == [("a0", "a1", 1), ("a1", "a2", 2), ("b0", "b1", 200)]
    found = review(read)
    assert found.noise is None  # the start's two scores are no repeat: the scorer may have changed
    assert any("2 runs" in note for note in found.notes)


def test_a_first_program_that_joins_a_population_opens_no_run(tmp_path):
    save_run(tmp_path, "a", [3], 0)
    save_run(tmp_path, "b", [1, 2, 4], 1000)
    (tmp_path / "metadata.json").write_text('{"islands": [["a0"], ["b0", "b1", "b2"]]}')
    assert gains(read_log(tmp_path)) == [("a0", "b2", 1)]


def test_a_run_whose_first_program_was_dropped_is_still_apart(tmp_path):
    save_run(tmp_path, "a", [1, 2, 4], 0)
    save_run(tmp_path, "b", [1, 5, 7], 1000, lost=1)
    assert gains(read_log(tmp_path))[2:] == [("b1", "b2", 2)]


def test_an_islands_copy_is_no_repeat_and_a_torn_file_costs_only_itself(tmp_path):
    save_run(tmp_path, "a", [1, 2], 0)
    best = json.loads((tmp_path / "programs/a1.json").read_text())
    for name in "xyz":
        copy = best | {"id": name, "parent_id": "a1", "timestamp": 99, "metadata": {"island": 1}}
        (tmp_path / f"programs/{name}.json").write_text(json.dumps(copy))
    (tmp_path / "programs/torn.json").write_text('{"id": "to')
    found = review(read_log(tmp_path))
    assert (found.keeps, found.noise) == (1, None)
    assert "torn.json" in " ".join(found.notes)


def test_another_of_openevolves_metrics_needs_its_direction(tmp_path):
    save_run(tmp_path, "a", [1, 0.5], 0)
    assert gains(read_log(tmp_path, "min", "size")) == [("a0", "a1", 1)]
    with pytest.raises(BadInput, match="give --direction"):
        read_log(tmp_path, None, "size")
    with pytest.raises(BadInput, match="have `combined_score`, `size`"):
        read_log(tmp_path, "min", "sise")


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
        (HEADER + "a\t1\t1\tkeeep\t\n", r"statuses \('keeep'\) do not say"),
        (HEADER + "a\tnan\t1\tkeep\t\n", "no try in this log has a score"),
        ('{\n"run": 1\n}\n', "line 1: not a JSON object"),
        (json_lines({"type": "config", "bestDirection": "up"}, run("a", 1)), "give --direction"),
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
