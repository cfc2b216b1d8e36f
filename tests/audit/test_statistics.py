"""Claims as papers make them: rows, a statistic and a relation."""

import random
import statistics

import pytest
from audits import PAPER, expecting, rows
from scipy import stats

from assay.audit.measuring.parts import parse_parts
from assay.audit.measuring.rows import BadRows, Rows
from assay.audit.measuring.statistic import value_of
from assay.audit.rules.measurement import Measurement, Predicted
from assay.audit.rules.quantities import quantities

TABLE = "method,n,top-1,ok,size\na,1,4,True,\na,4,2,True,\nb,1,8,False,2\nb,4,5,true,7\n"
CLAIM = "Every draw behaves as we say in this theorem"


def value(expect, text=TABLE):
    (part,) = parse_parts(expect)
    return value_of(part, Rows(text))


@pytest.mark.parametrize(
    ("expect", "expected"),
    [
        ("mean(n) = 1", 2.5),
        ("3 ≥ mean(ok)", 0.75),
        ("mean(column('top-1')[method == 'b']) > mean(column('top-1')[method == 'a'])", 3.5),
        ("min(column('top-1')[method == 'b'] - column('top-1')[method == 'a']) > 0", 3),
        ("slope(log(column('top-1')[method == 'a']), log(n[method == 'a'])) == -1/2 +/- 0.1", -0.5),
        ("count(n[not ok or n^2 > 9]) == 3", 3),
        ("sum(n[method != 'a' and 1 < size <= 2]) == 0", 1),
        ("all(n <= 3)", 4),
        ("all(n * 0.1 * 3 == n * 0.3)", 0),
        ("all(n + 1e9 == 1e9 + 1)", 1e9 + 4),
        ("sum(n * 0.1 * 3 > n * 0.3) == 0", 0),
        ("mean(method == method) == 1", 1),
    ],
)
def test_a_statistic(expect, expected):
    assert value(expect).value == pytest.approx(expected, abs=1e-12)


def test_statistics_agree_with_other_libraries_and_both_formats_with_each_other():
    draws = random.Random(0)
    for _ in range(20):
        x, y = ([round(draws.gauss(0, 2), 1) for _ in range(12)] for _ in "xy")
        table = "x,y\r\n\r\n" + "".join(f"{a}, {b}\r\n" for a, b in zip(x, y, strict=True))
        lines = "".join(f'{{"y": {b}, "x": {a}}}\n' for a, b in zip(x, y, strict=True))
        for expect, expected in {
            "trend(y, x)": stats.spearmanr(x, y).statistic,
            "slope(y, x)": statistics.linear_regression(x, y).slope,
            "correlation(y, x)": statistics.correlation(x, y),
            "std(x)": statistics.stdev(x),
            "quantile(x, 0.5)": statistics.median(x),
        }.items():
            assert (
                value(f"{expect} > 9", table).value
                == value(f"{expect} > 9", lines).value
                == pytest.approx(expected)
            )


@pytest.mark.parametrize(
    ("expect", "cause"),
    [
        ("mean(n)", "compares nothing"),
        ("n > 0", "a value in each row"),
        ("all(mean(n) > 0)", "leave it out"),
        ("1 + 1 == 2", "names no column"),
        ("sqrt(2) == 1.41", "names no column"),
        ("mean(n) > 0 ± 1", "strict"),
        ("__import__('os') == 0", "no function"),
        ("mean(n.real) == 0", "cannot use"),
        ("mean(n, n) == 0", "one argument"),
        ("mean(2) == 2", "takes columns"),
        ("mean(n == 1", "cannot read"),
        ("-" * 490 + "n > 0", "nested"),
    ],
)
def test_what_is_no_prediction_is_refused_with_its_cause(expect, cause):
    with pytest.raises(ValueError, match=cause):
        parse_parts(expect)


@pytest.mark.parametrize(
    ("expect", "text", "cause"),
    [
        ("mean(x) > 0", TABLE, "no column `x`, only `method`"),
        ("mean(size) > 0", TABLE, "no finite number as `size` in row 1"),
        ("mean(n[size > 1]) > 0", TABLE, "no number to choose by in row 1"),
        ("all(x < 1)", "x\n0\nnan\n", "no finite number as `x` in row 2"),
        ("mean(x < 1) > 0", "x\n0\nnan\n", "no finite number"),
        ("all(n[n > 9] < 1)", TABLE, "no row for"),
        ("mean(n - n[ok]) > 0", TABLE, "4 rows that are to be paired with 3"),
        ("mean(n + 'a') > 0", TABLE, "text where a number"),
        ("mean(x) > 0", "x,y\n1\n", "1 cells in row 1"),
        ("mean(x) > 0", "x\n", "no rows"),
        ("mean(x) > 0", 'x\n1\n""\n', "no finite number as `x` in row 2"),
        ("mean(x == y) > 0", "x,y\nnan,nan\n", "no finite number"),
        ("all(x == y)", f"x,y\n{2**60},{2**60 + 1}\n", "too long to compare exactly, as `y` in row 1"),
    ],
)
def test_rows_that_give_no_statistic_say_why(expect, text, cause):
    with pytest.raises(BadRows, match=cause):
        value(expect, text)


def test_no_expression_raises_anything_else():
    draws = random.Random(1)
    words = "n size method ok 'a' 0 2 1e308 + - * / ** % == < != and not ( ) [ ] ,"
    words += " mean( all( log( count( slope( quantile("
    accepted = 0
    for _ in range(20_000):
        inside = " ".join(draws.choices(words.split(), k=draws.randint(1, 5)))
        try:
            parts = parse_parts(
                draws.choice(("mean({}) > 0", "all({} <= n)", "max(n[{}]) == 1")).format(inside)
            )
        except ValueError:
            continue
        try:
            accepted += all(abs(value_of(part, Rows(TABLE)).value) < 1e101 for part in parts)
        except BadRows:
            continue
    assert accepted > 300


@pytest.fixture
def tested(audit):
    def tested(command, *expect, claim=CLAIM, **changes):
        audit.write("paper.tex", PAPER.replace("The mean of a uniform draw is 0.50 here", claim))
        audit.write("claims.txt", f"{claim} (Theorem 1).")
        audit.register("a", expecting(1, claim, command, list(expect), **changes))
        return audit.run().read().claim(1)

    return tested


def test_an_ordering_a_rate_and_a_bound_are_parts_of_one_claim(tested):
    claim = tested(
        rows("n,u,error", "n", "u", "(0.9 + u / 5) / sqrt(n)", count=500),
        "mean(u) > mean(u^2) > mean(u^3)",
        "slope(log(error), log(n)) == -0.5 ± 0.03",
        "all(error <= 2 / sqrt(n))",
        derivation="A rate of one over the root.",
        tolerance_reason="Sampling error.",
    )
    assert claim["verdict"] == "verified"
    assert (
        "2,500 rows on 5 seeds (n from 1 to 500," in claim["reason"]
        and "nothing of other cases" in claim["reason"]
    )


def test_one_part_that_fails_fails_the_claim(tested):
    claim = tested(rows("u", "u"), "mean(u) > mean(u^2)", "mean(u^3) > mean(u^2)")
    assert (claim["points"], claim["awaits"]) == (0, "clean room")


def test_one_counterexample_refutes_a_bound(tested, audit):
    theirs = "seq 30 45 | sed 's/^4[01]$/&,0/; /,/!s/$/,1/; 1i n,prime' > $ASSAY_ROWS"
    audit.clean_room(expecting(1, CLAIM, theirs, "all(prime > 0)"))
    tested(
        rows("n,factors", "n", "1 + (n == 40)", count=99), "all(factors <= 1)", derivation="A prime has one."
    )
    audit.approve(1)
    assert (
        audit.claim(1)["verdict"] == "falsified" and "row 40: n = 40, factors = 2" in audit.claim(1)["reason"]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "gate"),
    [
        (rows("a,b", "0.1", "0.1 + 1e-8", count=3), "gap"),
        ("(echo a,b; echo 0,$(date +%N)) > $ASSAY_ROWS", None),
        (rows("a,b", "u * 1e9", "u * 1e9 * (1 + 1e-7)", count=3), "gap"),
    ],
)
def test_floating_point_is_no_counterexample(tested, audit, command, gate):
    assert tested(command, "all(a == b)")["points"] == 0
    assert audit.closed(1) == [gate] * bool(gate)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "cell", "expect"),
    [
        (CLAIM, "(n > 1) / 2", "all(x > 0)"),  # as where a probability underflows
        (CLAIM, "1e12 + 0.001", "all(x - 1e12 == 0)"),
        ("The share of clashes is 0.507 here", "0.5073", "mean(x) - 0.507 == 0"),
        ("The share of clashes is at most 0.507 here", "0.5073", "mean(x) - 0.507 <= 0"),
        ("The period is around 125 steps", "1 / 131", "mean(x) == 1 / 125"),
        ("The period is 125 ± 5 steps", "1 / 131", "mean(x) == 1 / 125"),
        ("Ours takes about half as long", "0.52", "mean(x) == 0.5"),
        ("It varies approximately from 0.2 to 7.5 here", "7.2", "mean(x) == 7.5"),
    ],
)
def test_a_claim_that_is_true_as_the_paper_means_it_is_not_accused(tested, audit, claim, cell, expect):
    tested(rows("x", cell, count=3), expect, claim=claim, derivation="It follows.")
    assert audit.closed(1) == ["gap"]


def test_arithmetic_does_not_hide_a_prediction_that_is_not_the_papers(tested):
    assert "neither the quotation nor the claim" in tested(rows("u", "u"), "mean(u) < 0.3 + 0.4")["reason"]


def test_a_mean_over_seeds_does_not_hide_a_maximum_that_breaks_its_bound():
    def outcome(expect):
        (part,) = parse_parts(expect)
        return Measurement(Predicted(part, 0, None, part.relation), [0.5, 0.5, 0.5, 0.5, 1.01], 1).outcome

    assert (outcome("max(x) <= 1"), outcome("mean(x) <= 1")) == ("unclear", "meets")


def test_any_part_in_other_units_accuses_nobody(tested):
    claim = tested(rows("x", "0.5", count=3), "mean(x) == 0.501", "mean(x) == 50", derivation="It follows.")
    assert "One is a percentage and the other a share" in claim["reason"]


def test_a_verdict_on_every_row_tells_of_the_control_and_blames_no_printed_number(tested):
    command = rows("a,b", "u", "u + 1e-7 + control", count=3)
    reason = tested(command, "all(a == b) ± 1e-6", tolerance_reason="Single precision.")["reason"]
    assert "in the control it fails. That is not exact" in reason


@pytest.mark.parametrize(
    ("text", "number", "precision"),
    [("in 10 000 steps", 1e4, 0.5), (r"in $12\,500$ steps", 12500, 0.5), ("by c. 20 steps", 20, 2)],
)
def test_numbers_as_journals_print_them(text, number, precision):
    assert [(each.value, each.precision) for each in quantities(text)] == [(number, precision)]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "wrote no file"),
        ("ln -s /etc/passwd $ASSAY_ROWS", "wrote no file"),
        ("mkfifo $ASSAY_ROWS", "wrote no file"),
        ("truncate -s 1G $ASSAY_ROWS", "more than 10 MB"),
    ],
)
def test_only_a_plain_file_of_rows_is_read(tested, command, cause):
    assert cause in tested(command, "mean(u) > 0")["reason"]
