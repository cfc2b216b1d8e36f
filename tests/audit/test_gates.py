"""Each way to accuse an author wrongly, and the one way to be right."""

import pytest
from audits import CLAIMS, PAPER, experiment, moment, other_moment
from screen import pdf

STEP = {
    "claim": 3,
    "quote": r"With a constant step size the error is at most $1/\sqrt{T}$",
    "against": "the step size depends on the horizon",
    "note": "The proof is of another theorem.",
}
THEIRS = experiment(2, other_moment(2), "The mean square of a uniform draw is 0.90")


@pytest.mark.slow
@pytest.mark.parametrize(("ours", "theirs"), [(experiment(2), THEIRS), (STEP, STEP)])
def test_a_falsification_needs_the_clean_room_a_reader_and_then_a_person(audit, ours, theirs):
    number = ours["claim"]
    assert audit.register("a", ours).run().claim(number)["awaits"] == "clean room"
    audit.assay("approve", "--claim", number, "--digest", "x", code=1)
    claim = audit.clean_room(theirs).run().claim(number)
    assert (claim["awaits"], claim["gates"]) == ("reader", []) and "waits to be read" in claim["reason"]
    assert "gate" not in audit.assay("approve", "--claim", number, code=1).out
    claim = audit.read().claim(number)
    assert (claim["verdict"], claim["awaits"]) == ("inconclusive", "person")
    assert "still open" in audit.assay("approve", code=1).err and "another theorem" not in audit.logbook()
    shown = audit.assay("approve", "--claim", number, code=1)
    assert ours["quote"] in shown.out and claim["digest"] in shown.err
    audit.assay("approve", "--claim", number, "--digest", "0" * 16, code=1)
    audit.approve(number)
    assert (audit.claim(number)["verdict"], audit.status()["points"]) == ("falsified", 2)
    audit.assay("retract", "--claim", number, "--reason", "We misread it.")
    assert audit.run().claim(number)["verdict"] == "inconclusive"
    assert "when the verdict was falsified: We misread it" in audit.logbook()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "registration", "gate"),
    [
        (CLAIMS[2], STEP | {"against": "the step size must grow without end"}, "quote"),
        (CLAIMS[2], STEP | {"quote": STEP["quote"].replace(r"\sqrt{T}", "T")}, "quote"),
        (CLAIMS[1].replace("Theorem 2", "Theorem 3.4"), experiment(2), "anchor"),
        (CLAIMS[1].replace("Theorem 2", "Theorem 1"), experiment(2), "anchor"),
        (CLAIMS[3], experiment(4, moment(2.6), tolerance=0.001), "gap"),
        (CLAIMS[1], STEP | {"quote": "uniform draw is 0.90 here", "against": "a rate of 0.45 is met"}, None),
        (
            CLAIMS[0],
            STEP | {"quote": "uniform draw is 0.50 here", "against": "a uniform draw is 0.50"},
            "conflict",
        ),
        (CLAIMS[1].replace("0.90", "0.95"), experiment(2, prediction=0.95), "conflict"),
        (CLAIMS[1].replace("0.90", "0.45"), experiment(2, prediction=0.45, derivation="So."), "conflict"),
        (CLAIMS[1].replace("0.90", "0.3"), experiment(2), "conflict"),
    ],
)
def test_a_closed_gate_stops_an_accusation_even_if_the_clean_room_would_agree(
    audit, claim, registration, gate
):
    registration = registration | {"claim": 1}
    audit.write("claims.txt", claim).register("a", registration).clean_room(registration).run()
    assert audit.closed(1)[:1] == [gate] * bool(gate)
    assert audit.claim(1)["awaits"] == (None if gate else "reader")
    assert audit.claim(1)["version_gap"] == ("3.4" in claim)


@pytest.mark.slow
def test_a_formula_from_the_pdf_counts_only_once_the_source_confirms_it(audit):
    lines = ["Theorem 1. The mean square of a draw is d = 103 for all draws.", "Filler text goes on. " * 9]
    (audit.folder / "paper.pdf").write_bytes(pdf([lines]))
    audit.write(
        "paper.tex", PAPER.replace("The mean of a uniform draw is 0.50", "The mean square is $d = 10^3$")
    )
    mangled = experiment(2, quote="of a draw is d = 103", prediction=103) | {"claim": 1}
    audit.write("claims.txt", "The mean square is d (Theorem 1).").register("a", mangled).clean_room(mangled)
    assert audit.set(paper="paper.pdf").run().closed(1) == ["formula"]
    assert audit.set(paper=["paper.pdf", "paper.tex"]).run().closed(1) == ["formula"]
    exact = experiment(2, quote="square is d = 10^3", prediction=1000, derivation="Ten cubed.") | {"claim": 1}
    theirs = exact | {"experiment": exact["experiment"] | {"command": other_moment(2)}}
    assert audit.register("b", exact).clean_room(theirs).run().read().claim(1)["awaits"] == "person"


def test_a_source_that_is_added_later_confirms_what_was_quoted_from_the_pdf(audit):
    lines = ["Theorem 1. The mean square of a uniform draw is x = 0.90 here.", "Filler text goes on. " * 9]
    (audit.folder / "paper.pdf").write_bytes(pdf([lines]))
    audit.write("paper.tex", PAPER.replace("is 0.50", "is $x = 0.90$")).write("claims.txt", "It is 0.90.")
    audit.register("a", experiment(2, quote="draw is x = 0.90 here") | {"claim": 1})
    assert audit.set(paper="paper.pdf").run().closed(1) == ["formula"]
    assert audit.set(paper=["paper.tex", "paper.pdf"]).run().claim(1)["awaits"] == "clean room"


def test_a_fault_on_the_wrong_claim_is_moved_and_meets_the_gates_again(audit):
    audit.write("claims.txt", "The square depends on the draw (Theorem 2).\n" + CLAIMS[1])
    audit.register("a", experiment(2) | {"claim": 1}).clean_room(THEIRS).run()
    assert audit.closed(1) == ["clean room"] and "puts this fault in claim 2" in audit.claim(1)["reason"]
    assert audit.claim(2)["verdict"] == "inconclusive"
    audit.assay("move", "--claim", 1, "--to", 2, "--reason", "One claim over.")
    audit.read().approve(2)
    assert [audit.claim(number)["verdict"] for number in (1, 2)] == ["inconclusive", "falsified"]
    assert audit.logbook().count("from claim 1 to claim 2") == 2
    audit.assay("move", "--claim", 2, "--to", 1, "--reason", "Back again.")
    assert audit.status()["points"] == 0


@pytest.mark.slow
def test_asking_the_clean_room_again_is_no_way_through(audit):
    assert audit.register("a", experiment(2)).clean_room().run().closed(2) == ["clean room"]
    assert audit.clean_room(THEIRS).run().closed(2) == ["clean room"]
    audit.register("b", experiment(2, tolerance=0.05)).run()
    assert audit.closed(2) == ["clean room"] and "1 of 2 rounds" in audit.claim(2)["reason"]


def test_the_clean_rooms_word_is_not_taken_either(audit):
    audit.register("a", experiment(2)).clean_room(experiment(2, "echo mean: 0.33", scale="reduced")).run()
    assert audit.closed(2) == ["clean room"]


def test_a_fault_that_the_clean_room_finds_unsettles_a_verified_claim(audit):
    audit.register("a", experiment(1)).register("b", experiment(2)).clean_room(
        experiment(1, moment(3))
    ).run().read()
    assert audit.claim(1)["verdict"] == "inconclusive" and "disagrees" in audit.claim(1)["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("original", ["registration 1", "the authors' code/run.sh"])
def test_a_copy_is_no_clean_room(audit, original):
    script = other_moment(2) if "authors" in original else moment(2)
    audit.write("code/run.sh", other_moment(2)).set(code="code").register("a", experiment(2))
    audit.write("theirs/found/0/mine.sh", "# My own.\n" + script.replace("000", "500"))
    audit.clean_room(experiment(2, "sh mine.sh")).run()
    assert audit.closed(2) == ["clean room"] and f"copy of {original}" in audit.claim(2)["reason"]
