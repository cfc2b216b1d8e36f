"""Tables as forks and their agents write them. In these, a space stands for a tab and `|` for a new line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.errors import BadInput
from assay.integrations.recheck import read_log, review


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "results.tsv"

    def call(text, direction=None, metric=None):
        path.write_text(text.replace(" ", "\t").replace("|", "\n").replace("+", " "))
        return review(read_log(path, direction, metric), 0)

    return call


def gains(found):
    return {keep.commit: keep.gain for keep in found.details}


@pytest.mark.parametrize(
    ("text", "metric", "direction"),
    [
        ("design area status|1 9 keep|2 8 keep|3 7 keep", "area", "min"),
        ("git_sha seed area status|1e5 1 9 keep|123 2 8 keep", "area", "min"),
        ("commit phase area improvement status|a tick 9 0% keep|b tock 8 11% keep", "area", "min"),
        ("commit walkers metric decision|a 1 5 keep|b 2 6 keep", "metric", "max"),
        ("commit area best_area status|a 9 9 keep|b 8 8 keep|c 9 8 discard", "area", "min"),
        ("commit area memory_gb status|a 9 1 keep|b 8 2 keep", "area", "min"),
        ("commit time_s hits status|a 9 1 keep|b 8 2 keep|c 9 3 discard", "time_s", "min"),
        (
            "commit width area status|a 1 9 keep|b 2 8 keep|c 1 7 keep|d 2 8 revert|e 0 9 revert",
            "area",
            "min",
        ),
        ("run metric_before metric_after result|0 5 5 keep|1 5 6 keep", "metric_after", "max"),
        ("commit area accepted|a 9 1|b 8 1|c 9 0", "area", "min"),
        ("commit area result|a 9ms baseline|b 8ms keep", "area", "min"),
        (
            "commit area other status|a 9 1 keep|b 8 1 keep|c X 1 revert|d X 1 revert|e X 1 revert",
            "area",
            "min",
        ),
        ("commit loss status|a 9 keep|b 8 keep|c 0 discard|d 0 discard|e 0 discard", "loss", "min"),
        ("commit accuracy status|a 9 keep", "accuracy", "max"),
        ("commit tokens_per_s status|a 9 keep", "tokens_per_s", "max"),
        ("commit loss status|a 1 keep|b 2 keep|c 3 keep|d 4 keep", "loss", "max"),
        ("commit val_bpb status|a 1 keep|b 1.1 keep", "val_bpb", "min"),
        ("#+lower+is+better|commit area status|a 1 keep|b 2 keep", "area", "min"),
    ],
)
def test_the_metric_and_direction_are_found_and_named(read, text, metric, direction):
    found = read(text)
    assert (found.metric, found.direction) == (metric, direction)
    assert found.notes[0].startswith(f"The metric is `{metric}`, ")
    assert {"max": "Higher is better, ", "min": "Lower is better, "}[direction] in found.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("commit f1_a f1_b status|a 1 2 keep|b 2 3 keep", "--metric with one of `f1_a`, `f1_b`"),
        ("commit batch_size time_s status|a 1 9 keep|b 2 8 keep", "one of `batch_size`, `time_s`"),
        ("commit score loss status|a 1 9 keep|b 1 8 keep|c 1 7 keep|d 1 6 keep", "one of `loss`, `score`"),
        ("run_id phase status|1 a keep|2 b keep", "no column seems to hold a score"),
        ("commit area status|a 1 keep", "--direction"),
        ("commit area status|a 1 keep|b 2 keep|c 1 keep", "1 say higher and 1 lower"),
        ("commit accuracy status|a 0.5 keep|b 0.6 discard", "--direction"),
        ("commit area status|a 1 ok|b 2 ok|c 0 discard", r"statuses \('ok'\)"),
        ("commit area hits status|a 2s 1 keep|b 1.5s 1 keep|c 900ms 1 keep|d 800ms 1 keep", "in one unit"),
        ("commit metric ms status|a 9+at+6+streams 2 keep|b 12+at+8+streams 1 keep", "`metric` is '9 at 6"),
        ("commit score notes|a 1.5 wider;+KEEP", "no header"),
        ("a 1.5 1.5 keep wide|b 1.4 keep deep", "no header"),
    ],
)
def test_what_is_not_settled_is_refused(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text)


def test_the_user_names_both(read):
    text = "commit F1-a f1_b status|a 1 2 keep|b 2 5 keep"
    assert gains(read(text, metric="F1-a")) == {"b": 1}
    assert gains(read(text, "min", "f1_b")) == {"b": -3}
    with pytest.raises(BadInput, match="named `f1`; give --metric with one of `f1_a`, `f1_b`"):
        read(text, metric="f1")


@pytest.mark.parametrize(
    "row",
    [
        "x 1.5 undecided 1",
        "x 1.5 keep,+then+reverted 1",
        "x - keep 1",
        "x 0.000000 keep 1",
        "x 1.5/1.6 keep 1",
        "x 1.5 keep 1 and more",
        "x 1.5",
        "x+1.5+keep+1",
        "x 3.5 discard+(slow) 1",
    ],
)
def test_one_odd_row_costs_only_itself(read, row):
    found = read(f"commit loss status steps|a 2.5 keep 1|b 2.25 keep 1|{row}|c 1.25 keep 1")
    assert gains(found) == {"b": 0.25, "c": 1}
    assert found.notes[1].startswith("Line 4: ")


def test_a_count_may_touch_zero(read):
    assert gains(read("commit errors status|a 3 keep|b 0 keep|c 1 keep|d 0 keep")) == {
        "b": 3,
        "c": -1,
        "d": 1,
    }


@pytest.mark.parametrize(
    "second",
    [
        "3 c 50 keep new+baseline:+other+data|4 d 40 keep -",
        "0 c 50 keep -|1 d 40 keep -",
        "commit status loss|c keep 50|d keep 40",
        "#+metric_direction:+higher|3 c 50 keep -|4 d 60 keep -",
    ],
)
def test_a_second_run_in_the_file_has_its_own_start(read, second):
    first = "run commit loss status description|0 a 3 keep -|1 x 4 discard -|2 b 2 keep baseline+with+dropout"
    assert gains(read(f"{first}|{second}")) == {"b": 1, "d": 10}


def test_rows_that_name_their_metric_are_not_compared_across_it(read):
    found = read("commit metric value status|a loss 3 keep|b loss 2 keep|c bleu 20 keep|d bleu 25 keep")
    assert [(keep.metric, keep.gain) for keep in found.details] == [("loss", 1), ("bleu", 5)]


def test_tabs_that_echo_left_as_typed(read):
    assert gains(read("commit loss status|a 3 keep|b\\t2\\tkeep")) == {"b": 1}


def test_a_baseline_needs_no_status_and_a_column_may_state_the_direction(read):
    found = read("commit area metric_direction status note|a 3 min - baseline|b 4 min keep simpler")
    assert gains(found) == {"b": -1}


def test_a_column_of_scores_before_gives_the_start(read):
    assert gains(read("commit loss_before loss_after status|a 9 5 keep|b 5 4 keep")) == {"a": 4, "b": 1}


def test_a_discard_is_no_start(read):
    assert gains(read("commit loss status|x 9 discard|a 3 keep|b 2 keep")) == {"b": 1}


CELLS = st.sampled_from(
    ["keep", "baseline", "discard", "crash", "status", "0", "1.5", "2s", "1,234", "", "#+", "x"]
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.lists(CELLS, max_size=5).map(" ".join), max_size=6), st.sampled_from([None, "max"]))
def test_any_rows_give_a_review_or_bad_input(read, rows, direction):
    try:
        found = read("|".join(["run status a b", "0 keep 1 1", "1 keep 2 1", *rows]), direction)
    except BadInput as error:
        assert "results.tsv" in str(error)
    else:
        assert found.keeps == len(found.details) <= len(rows) + 1
