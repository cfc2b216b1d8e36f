import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.metrics import NoScore, Reading


def read(output, name="acc"):
    return Reading([name]).read(output)


@pytest.mark.parametrize(
    "output",
    [
        "acc: 0.5",
        "acc=.5",
        "METRIC acc=5e-1",
        '{"acc": 0.5, "note": "fine"}',
        "---\nacc:          0.500000\r\npeak_mb: 9\r\n",
        "acc: 0.1\n{'python': 'repr'}\nacc = +0.5",
        "epoch=3 loss=0.2, acc=0.5",
        "\x1b[32macc: 0.5\x1b[0m",
        "50%|###\racc: 0.5",
        "acc: 0.5 (n=100)",
        "acc: 0.5 ± 0.1",
        "acc: 0.5\nval_acc: 0.9\nbest acc: 0.9\nerror: acc: 0.9\nthe acc was 0.9",
        "".join(f"m{n}: 1\n" for n in range(500)) + "acc: 0.5",
    ],
)
def test_every_way_to_print_a_metric(output):
    assert read(output).value("acc") == 0.5


@pytest.mark.parametrize(
    "last",
    [
        *(
            f"acc: {value}"
            for value in ("nan", "-inf", "Infinity", "1e999", "None", "0,5", "1,234", "12 ms", "1/2", "")
        ),
        *(f'{{"acc": {value}}}' for value in ("NaN", "null", '"0.5"', "[1]", "1" + "0" * 400)),
    ],
)
def test_a_last_value_that_is_no_number_is_no_score_whatever_came_before(last):
    with pytest.raises(NoScore):
        read(f"acc: 0.9\n{last}").value("acc")


def test_a_name_may_have_spaces():
    assert read("Test accuracy: 97.5%", "Test accuracy").value("Test accuracy") == 97.5


def test_feedback_is_only_what_the_scorer_marks():
    reading = read('label 7 expected\nFeedback: too slow\n{"acc": 1, "feedback": "and wrong"}')
    assert reading.feedback == "too slow\nand wrong"


def test_items_and_returns_must_match_the_metric():
    assert list(read('{"acc": 0.75, "items": [1, 0, true, 1]}').sample("acc").values) == [1, 0, 1, 1]
    returns = {"returns": [0.01, 0.03], "periods_per_year": 12}
    assert read(json.dumps({"acc": math.sqrt(24), **returns})).sample("acc").periods == 12
    for fields in ({"items": [1, 1]}, returns, {"items": [0.5]}, {"items": [1, None]}, {"items": [[0], [1]]}):
        with pytest.raises(NoScore):
            read(json.dumps({"acc": 0.5, **fields})).sample("acc")


@settings(derandomize=True, deadline=None)
@given(st.text('acc:={}[]" \n\r,.e-019'), st.floats(allow_nan=False, allow_infinity=False))
def test_the_last_line_wins_over_any_noise(noise, value):
    assert read(f"{noise}\nacc: {value!r}").value("acc") == value
