"""Verdicts from given measurements, with no sandbox: the ways in which a lazy check could come out wrong."""

from dataclasses import replace

import pytest

from assay.audit.events import Reviewed
from assay.audit.paper import Paper, Part
from assay.audit.registration import Registration
from assay.audit.rules.cleanroom import same_fault
from assay.audit.rules.facts import Attempt, AuditRecord, RecordedRun
from assay.audit.rules.needs import states_result
from assay.audit.rules.probes import changes
from assay.audit.rules.quantities import quantities, rounding
from assay.audit.rules.ruling import rule
from assay.audit.screening.listing import list_claims
from assay.audit.screening.passages import Passages

NOISE, OTHER_NOISE = (-0.001, 0.002, 0, -0.002, 0.001), (0.002, 0.001, -0.002, 0, -0.001)
SOUND = {"sound": True, "circular": False, "fair_control": True, "full_scale": True, "reason": "Read."}
PLAIN = "The mean of a draw is 0.90 in all cases."


def around(mean, noise=NOISE):
    return [mean + each for each in noise]


def attempt(text, values, control=None, quote=None, origin="source", against=None, **terms):
    """On a paper whose Theorem 1, and whose claim, is `text`."""
    promise = {"command": "python x.py", "metric": "m", "prediction": 0.9, "tolerance": 0.02}
    promise |= {"control": "Broken.", "scale": "full", "setting": "As is."} | terms
    evidence = {"against": against, "note": "Both."} if against else {"experiment": promise}
    registration = Registration.model_validate({"claim": 1, "quote": quote or text, **evidence})
    found = Passages(Paper(origin, text, (Part("Theorem", "1", text),)))
    passages = [[found.find(each)] for each in registration.quotes]
    arms = {"experiment": values, "control": control or around(500, OTHER_NOISE)}
    runs = [RecordedRun(arm, index, index, 1, value) for arm in arms for index, value in enumerate(arms[arm])]
    return Attempt(1, 1, "agent", "", "", registration, passages, 5, {}, None, "", [text], None, runs, True)


def ruling(*attempts):
    text = attempts[0].claims[-1]
    record = AuditRecord(claims=list_claims([text], [Paper("source", text, ())]), attempts=list(attempts))
    return rule(record, record.claims[0])


def judged(attempt, **answers):
    return replace(attempt, judge="a model", review=Reviewed(1, **SOUND | answers))


@pytest.mark.parametrize(
    "honest",
    [
        attempt(PLAIN, around(0.895)),
        attempt(PLAIN, around(0.9), metric="matches"),
        attempt(PLAIN, around(0.9), relation="<="),
        attempt("The error does not exceed 0.90 here.", around(0.3), relation="<="),
        attempt("It gives a 2.5x speedup here.", around(2.5), prediction=2.5),
        attempt("It reaches 93.2% against 92.0% here.", around(0.929), prediction=0.932),
    ],
)
def test_an_honest_experiment_is_verified(honest):
    assert ruling(honest).verdict == "verified"


@pytest.mark.parametrize(
    "stretched",
    [
        attempt(PLAIN, around(0.33), relation="<="),
        attempt(PLAIN, around(0.75), tolerance=0.17),
        attempt("The attack succeeds in 0.0% of cases.", around(30), prediction=0, tolerance=50),
        attempt("It reaches 93.2% against 92.0% here.", around(92), prediction=93.2, tolerance=2),
        attempt("It reaches 93.2% against 92.0% here.", around(0.92), prediction=0.932),
    ],
)
def test_what_agrees_only_by_its_registered_terms_needs_a_person_even_after_a_judge(stretched):
    assert (ruling(stretched).awaits, ruling(judged(stretched)).awaits) == ("person", "person")
    assert ruling(replace(stretched, accepted=True)).verdict == "verified"


@pytest.mark.parametrize("control", [around(0.1), [2 * each for each in around(0.9)], [0.0] * 5])
def test_noise_on_a_formula_and_a_constant_control_need_a_reader(control):
    lazy = attempt(PLAIN, around(0.9), control)
    assert (ruling(lazy).awaits, ruling(judged(lazy)).verdict) == ("person", "verified")


def test_a_miss_at_reduced_scale_cannot_be_retried_away():
    miss, hit = (attempt(PLAIN, around(mean), scale="reduced") for mean in (0.5, 0.9))
    assert "disagrees" in ruling(miss, hit).reason
    assert ruling(miss, attempt(PLAIN, around(0.9))).verdict == "verified"


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [
        ({"sound": False, "circular": True}, "inconclusive"),
        ({"full_scale": False}, "toy"),
        ({"sound": False}, "verified"),  # it tested another claim, which the move has fixed
    ],
)
def test_a_move_does_not_shed_what_the_judge_found(answers, verdict):
    read = judged(attempt(PLAIN, around(0.9)), **answers)
    assert ruling(replace(read, claims=["Another.", PLAIN], accepted=True)).verdict == verdict


@pytest.mark.parametrize(
    ("accusation", "gate"),
    [
        (attempt(PLAIN, around(0.33)), None),
        (attempt("The mean is at most 0.90 here.", around(0.33)), "gap"),
        (attempt("The mean never exceeds 0.90 here.", around(0.33)), "gap"),
        (attempt("The mean is 0.20--0.90 in all cases.", around(0.33)), "gap"),
        (attempt("It is about 0.90 in all cases.", around(0.83), quote="0.90 in all cases"), "gap"),
        (attempt(r"The mean is $0.90_{\pm 0.1}$.", around(0.75), quote="The mean is 0.90"), "gap"),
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
    assert same_fault(ours, attempt(PLAIN, around(0.3), quote="is 0.90 in all cases"))
    assert not same_fault(ours, attempt(PLAIN, around(3), derivation="So."))


def test_the_probe_changes_the_script_before_its_logs_and_spares_a_percentages_hundred():
    scripts = {"log": "0.9000 " * 9, "x.py": "print(0.901 + noise())"}
    assert changes(attempt(PLAIN, around(0.9)), scripts)[0].path == "x.py"
    accuracy = attempt(PLAIN, [99.1, 99.9, 99.5, 99.3, 99.7], prediction=99.5)
    assert not changes(accuracy, {"x.py": "print(100 * right / len(labels))"})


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
        (r"not below 3, lower bounded by 3, over 3, $\geqslant 3$, $3 \le x$", [">="] * 5),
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
