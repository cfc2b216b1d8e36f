"""Verdicts from given measurements, with no sandbox: the ways in which a lazy check could come out wrong."""

from dataclasses import replace

import pytest
from support import ROOT

from assay.audit.events import CitedAnswer, ExperimentRun, ReadByModel, ReadByPerson, Reviewed
from assay.audit.paper import Paper, Part
from assay.audit.registration import Registration
from assay.audit.rules.cleanroom import same_fault
from assay.audit.rules.copies import fingerprint, is_copy
from assay.audit.rules.facts import Attempt, AuditRecord
from assay.audit.rules.needs import states_result
from assay.audit.rules.notes import notes_on
from assay.audit.rules.quantities import quantities, rounding
from assay.audit.rules.ruling import rule
from assay.audit.screening.listing import list_claims
from assay.audit.screening.passages import Passages

NOISE, OTHER_NOISE = (-0.001, 0.002, 0, -0.002, 0.001), (0.002, 0.001, -0.002, 0, -0.001)
PLAIN = "The mean of a draw is 0.90 in all cases."


def around(mean, noise=NOISE):
    return [mean + each for each in noise]


def attempt(text, values, control=None, quote=None, origin="source", against=None, **terms):
    """On a paper whose Theorem 1, and whose claim, is `text`. A person has read it."""
    promise = {"command": "python x.py", "metric": "m", "prediction": 0.9, "tolerance": 0.02}
    promise |= {"control": "Broken.", "scale": "full", "setting": "As is."} | terms
    evidence = {"against": against, "note": "Both."} if against else {"experiment": promise}
    registration = Registration.model_validate({"claim": 1, "quote": quote or text, **evidence})
    found = Passages(Paper(origin, text, (Part("Theorem", "1", text),)))
    passages = [[found.find(each)] for each in registration.quotes]
    arms = {"experiment": values, "control": control or around(500, OTHER_NOISE)}
    runs = [
        ExperimentRun(1, arm, n, n, 1, 0, value=value) for arm in arms for n, value in enumerate(arms[arm])
    ]
    made = Attempt(1, 1, "agent", "", "", registration, passages, len(values), {}, "", [text])
    return replace(made, runs=runs, measured=True, confirmed=ReadByPerson(1))


def claim_of(attempt):
    text = attempt.claims[-1]
    return list_claims([text], [Paper("source", text, ())])[0]


def ruling(*attempts):
    claim = claim_of(attempts[0])
    return rule(AuditRecord(claims=[claim], attempts=list(attempts)), claim)


def by_model(attempt, *faults, cited=True):
    findings = [CitedAnswer(name, "Seen.", ["x.py:1 `x`"] * cited, cited) for name in faults]
    return replace(attempt, confirmed=None, reading=ReadByModel(1, "a model", findings))


@pytest.mark.parametrize(
    "honest",
    [
        attempt(PLAIN, around(0.896)),
        attempt(PLAIN, around(0.9), tolerance=None),
        attempt(PLAIN, around(0.9), relation="<="),
        attempt(PLAIN, around(0.9), around(0.9, OTHER_NOISE)),
        attempt(PLAIN, [0.9] * 5, [0.0] * 5),
        attempt("The error does not exceed 0.90 here.", around(0.3), relation="<="),
        attempt("It gives a 2.5x speedup here.", around(2.5), prediction=2.5),
        attempt("It reaches 93.2% against 92.0% here.", around(0.931), prediction=0.932),
        attempt("It reaches 93.2 ± 0.4 in all cases.", around(92.6), prediction=93.2, tolerance=None),
        attempt("It wins more than 0.50 of them.", around(0.51), prediction=0.5, relation=">"),
    ],
)
def test_an_honest_experiment_is_verified_once_it_is_read_and_never_before(honest):
    assert ruling(honest).verdict == "verified"
    unread = ruling(replace(honest, confirmed=None))
    assert (unread.points, unread.awaits) == (0, "reader") and "measured" not in unread.reason


@pytest.mark.parametrize(
    "false",
    [
        attempt(PLAIN, around(0.33), relation="<="),
        attempt(PLAIN, around(0.888)),
        attempt(PLAIN, around(0.75), tolerance=0.17),
        attempt("The attack succeeds in 0.0% of cases.", around(30), prediction=0, tolerance=50),
        attempt("It reaches 93.2% against 92.0% here.", around(92), prediction=93.2, tolerance=2),
        attempt("It reaches 93.2% against 92.0% here.", around(0.92), prediction=0.932),
        attempt("The sum of them all is 360 here.", [357] * 5, prediction=360, tolerance=None),
        attempt("The slope of it is 2 here.", around(2.3), prediction=2, tolerance=None),
        attempt("The count is 2000000001 in all cases.", [2e9] * 5, prediction=2000000001, tolerance=0),
        attempt("It wins more than 0.50 of them.", around(0.5), prediction=0.5, relation=">"),
        attempt("It wins more than 0.50 of them.", [0.5] * 5, prediction=0.5, relation=">="),
        attempt("It wins more than 0.50 of them.", [0.5] * 5, prediction=0.5),
        attempt("It is 0.50, which it beats.", [0.1 + 0.2 + 0.2] * 5, prediction=0.5, relation=">"),
    ],
)
def test_no_reader_makes_a_measurement_agree_that_does_not(false):
    assert ruling(false).points == ruling(by_model(false)).points == 0


def test_a_model_accepts_a_wider_tolerance_only_with_its_reason():
    noisy = [0.9 + 4 * each for each in NOISE]
    assert (
        ruling(by_model(attempt(PLAIN, around(0.9)))).verdict == "verified"
    )  # it did not need its tolerance
    assert ruling(by_model(attempt(PLAIN, noisy))).awaits == "reader"
    assert ruling(attempt(PLAIN, noisy)).verdict == "verified"
    reasoned = attempt(PLAIN, around(0.888), tolerance_reason="The paper's figure is one run.")
    found = ruling(by_model(reasoned))
    assert found.verdict == "verified" and "not what the paper prints" in found.reason
    assert ruling(by_model(reasoned, "tolerance")).points == 0


def test_a_miss_cannot_be_retried_away():
    miss, hit = (attempt(PLAIN, around(mean), scale="reduced") for mean in (0.5, 0.9))
    assert "disagrees" in ruling(miss, hit).reason
    assert ruling(miss, attempt(PLAIN, around(0.9))).verdict == "verified"
    vaguer = attempt(PLAIN, [0.88 + 10 * each for each in NOISE], tolerance=0.06)
    assert ruling(vaguer).points and ruling(attempt(PLAIN, around(0.885)), vaguer).disputed


@pytest.mark.parametrize(
    ("fault", "verdict", "once_moved"),
    [
        ("typed", "inconclusive", "evidence"),
        ("scale", "toy", "reader"),
        ("quantity", "inconclusive", "reader"),
    ],
)
def test_a_move_does_not_shed_what_the_reader_found(fault, verdict, once_moved):
    read = by_model(attempt(PLAIN, around(0.9)), fault)
    assert ruling(read).verdict == verdict
    assert ruling(replace(read, claims=["Another.", PLAIN])).awaits == once_moved


def test_an_objection_that_cites_nothing_is_left_to_a_person():
    doubted = ruling(by_model(attempt(PLAIN, around(0.9)), "typed", cited=False))
    assert (doubted.points, doubted.awaits) == (0, "reader")


@pytest.mark.parametrize(
    ("stored", "points"),
    [
        ({"sound": True, "full_scale": True}, 2),
        ({"sound": True, "full_scale": False}, 1),
        ({"sound": False}, 0),
        ({"failure": "x"}, 0),
    ],
)
def test_a_stored_judges_answer_still_counts(stored, points):
    reading = Reviewed(1, **stored).as_reading("a judge")
    assert ruling(replace(attempt(PLAIN, around(0.9)), confirmed=None, reading=reading)).points == points


@pytest.mark.parametrize(
    ("noted", "kind"),
    [
        (attempt(PLAIN, around(0.9), around(0.1)), "in step"),
        (attempt(PLAIN, [0.9] * 5), "still"),
        (attempt(PLAIN, around(0.9), around(0.9)), "no control"),
        (attempt(PLAIN, around(0.9), around(0.9, OTHER_NOISE)), "control holds"),
        (attempt("On ImageNet it is 0.90 here.", around(0.9)), "brief"),
    ],
)
def test_a_probe_is_a_note_for_the_reader(noted, kind):
    plain = attempt(PLAIN, around(0.9))
    assert kind not in notes_on(plain, claim_of(plain))
    assert kind in notes_on(noted, claim_of(noted))
    assert ruling(noted).verdict == "verified"


def test_a_copy_stays_one_under_other_names_numbers_and_comments():
    def is_like(new, old):
        return is_copy(fingerprint([new]), fingerprint([old]))

    ours, theirs = (
        (ROOT / f"examples/audit/{folder}/coupons/experiment.py").read_text()
        for folder in ("experiments", "cleanroom")
    )
    disguised = "# Written afresh.\n" + ours.replace("seen", "have").replace("1000", "3000").replace(
        " = ", "="
    )
    assert is_like(disguised, ours) and is_like(theirs + disguised, ours)
    assert not is_like(theirs, ours) and not is_like(ours, theirs)


@pytest.mark.parametrize(
    ("accusation", "gate"),
    [
        (attempt(PLAIN, around(0.33)), None),
        (attempt("The mean is at most 0.90 here.", around(0.33)), "gap"),
        (attempt("The mean never exceeds 0.90 here.", around(0.33)), "gap"),
        (attempt("The mean is 0.20--0.90 in all cases.", around(0.33)), "gap"),
        (attempt("It is about 0.90 in all cases.", around(0.83), quote="0.90 in all cases"), "gap"),
        (attempt(r"The mean is $0.90_{\pm 0.1}$.", around(0.75), quote="The mean is 0.90"), "gap"),
        (attempt(PLAIN, around(0.33)[:4], around(5)[:4]), "samples"),
        (attempt("It happens with chance 0.002 here.", [0.0] * 5, prediction=0.002, tolerance=0), "samples"),
        (attempt("It takes 103 steps here.", around(1000), prediction=103, origin="pdf"), "formula"),
        (attempt("It is √0.90 in all cases.", around(0.949), None, "0.90 in all cases", "pdf"), "formula"),
        (
            attempt(
                "We say 0.90 here. It is 0.903 too.", [], None, "We say 0.90 here", against="It is 0.903 too"
            ),
            "gap",
        ),
    ],
)
def test_a_number_is_read_as_the_paper_means_it_wherever_the_quotation_is_cut(accusation, gate):
    gates = ruling(accusation).gates
    assert gates and [each.name for each in gates if each.passed is False] == [gate] * bool(gate)


def test_a_percentage_measured_against_a_share_accuses_nobody():
    found = ruling(attempt("It reaches 90% in all cases.", around(89.8)))
    assert (found.gates, found.awaits) == ((), "evidence") and "percentage" in found.reason


def test_the_same_fault_may_be_quoted_otherwise_but_must_err_the_same_way():
    ours = attempt(PLAIN, around(0.3), quote="The mean of a draw")
    assert same_fault(ours, attempt(PLAIN, around(0.3), quote="is 0.90 in all cases"), claim_of(ours))
    assert not same_fault(ours, attempt(PLAIN, around(3), derivation="So."), claim_of(ours))


@pytest.mark.parametrize(
    ("origin", "text", "quote", "found"),
    [
        ("source", "the ``best'' of runs 1--4", "the “best” of runs 1\u20134", True),
        ("pdf", "a lowrank factor of it", "a low-rank fac- tor of it", True),
        ("source", "it is $abcd$ at most", "it is ab-cd at most", False),
    ],
)
def test_only_typography_may_differ_in_a_quotation(origin, text, quote, found):
    assert bool(Passages(Paper(origin, text, ())).find(quote)) == found


def test_words_that_the_abstract_repeats_are_taken_from_the_theorem():
    paper = Paper("source", f"In short, a draw is 0.90 or so. {PLAIN}", (Part("Theorem", "1", PLAIN),))
    assert Passages(paper).find("a draw is 0.90").after == " in all cases."


def test_a_claim_about_an_assumed_bound_states_no_result():
    assert not states_result("The analysis assumes bounded variance.")
    assert states_result("Theorem 1 bounds the error.")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("LLaMA-2-7B and LLaMA 3.1-70B reach 5.96 on WikiText-2, at 10% (Table 1)", [5.96, 10]),
        (r"$\textbf{93.2}\%$ of 10{,}000, or $3 \times 10^{-4}$ and 1e-3", [93.2, 10000, 3e-4, 1e-3]),
        (r"from 1.1--4.4% to -2, as $1/\alpha^2$ or x_{3}, in Tables 1 and 2", [1.1, 4.4, -2]),
        (r"7.5$^\dagger$ & 8.5$^{*}$ in 12ms, not $2^n$", [7.5, 8.5, 12]),
    ],
)
def test_the_numbers_that_a_text_prints(text, values):
    assert [each.value for each in quantities(text, ["Table 1", "Table 2"])] == pytest.approx(values)


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("no more than 3, cannot exceed 3, bounded above by 3, 3 or less, less than about 3", ["<="] * 5),
        ("over 3, more than 3, exceeds 3, below 3, x < 3", [">"] * 3 + ["<"] * 2),
        (r"not below 3, lower bounded by 3, at least 3, $\geqslant 3$, $3 \le x$", [">="] * 5),
        ("between 2 and 4, or 2-4", [">=", "<="] * 2),
        ("moreover 3, the cells 5.96 -0.3, a table 3", [None] * 4),
    ],
)
def test_the_wording_makes_a_bound(text, bounds):
    assert [each.bound for each in quantities(text)] == bounds


@pytest.mark.parametrize(
    ("prediction", "quote", "slack"),
    [
        (0.5, "is 0.50", 0.005),
        (0.932, r"is 93.2\%", 0.0005),
        (0.932, "is 93.2 percent", 0.0005),
        (1200, "is 1,200", 50),
        (4, "is about 4.0", 0.4),
        (4, "is ~4.0", 0.4),
        (4, "is 4.0 ± 0.3", 0.65),
        (0.04, r"is 4.0{\scriptsize$\pm$0.3}\%", 0.0065),
        (3.18, "7.87 against 4.69", 0.01),
        (0, "are equal", 1e-6),
    ],
)
def test_rounding_is_as_the_paper_prints_it(prediction, quote, slack):
    assert rounding(prediction, quantities(quote)) == pytest.approx(slack)
