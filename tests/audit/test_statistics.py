"""Claims as papers make them: rows, a statistic and a relation."""

import random
import statistics

import pytest
from audits import PAPER, expecting, rows
from scipy import stats

from assay.audit.measuring.parts import parse_parts
from assay.audit.measuring.rows import BadRows, Rows
from assay.audit.measuring.statistic import value_of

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
        ("all(n + 1e9 == 1e9 + 1)", 3),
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
    def tested(command, *expect, **changes):
        audit.write("paper.tex", PAPER.replace("The mean of a uniform draw is 0.50 here", CLAIM))
        audit.write("claims.txt", f"{CLAIM} (Theorem 1).")
        return (
            audit.register("a", expecting(1, CLAIM, command, list(expect), **changes)).run().read().claim(1)
        )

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
