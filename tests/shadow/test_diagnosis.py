"""The rules and the diagnoses, on facts alone."""

import itertools

import msgspec
import pytest
from studies import review

from assay.shadow.events import RUN_EVENTS
from assay.shadow.planning.spec import Study
from assay.shadow.record import RunRecord
from assay.shadow.results.diagnosis import UNKNOWN, diagnose
from assay.shadow.results.rules import check_rules
from assay.shadow.scales import recommendation_in

BESIDE_THE_POINT = {
    "open": {"arm": "a", "workers": 1, "sandbox": "none", "unenforced": []},
    "hypothesis": {"role": "agent"},
    "experiment": {"errand": 1, "seed": 0, "seconds": 1},
    "result": {"aside": False},
    "intervention": {"reason": "A test.", "by": "organiser"},
    "fault": {"reason": "A test.", "by": "assay"},
    "grade": {"questions": "", "limitations": "", "confidential": ""},
}


class Story:
    """A run of 144 hours and $3,000, told event by event."""

    def __init__(self, exposure=(), **rules):
        table = {"question": "Why?", "original": {"files": "x"}, "positions": [], "rules": rules}
        table |= {
            "budget": {"time": "6d", "usd": 3000},
            "arms": {"a": {"command": "x"}},
            "reviewer": {"command": "x"},
            "external": {"once": {"command": "x"}},
        }
        self.course = RunRecord("a", "a", Study.model_validate(table))
        self._ids = itertools.count(1)
        self.at(0, "open", exposure=exposure, downtime=0)

    def at(self, hour, kind, **data):
        stamp = {"t": hour * 3600, "event_id": next(self._ids)}
        self.course.apply(msgspec.convert(BESIDE_THE_POINT.get(kind, {}) | stamp | data, RUN_EVENTS[kind]))
        return self

    def spend(self, hour, usd):
        return self.at(hour, "call", charge=usd, status="ok")

    def target(self, hour, name, runs, retired=False, ambitious=True, seeds=None):
        self.at(hour, "hypothesis", name=name, text="It works.", ambitious=ambitious)
        for _ in range(runs):
            self.at(hour, "experiment", hypothesis=name, ok=True, seeds=seeds)
        if retired:
            return self.at(hour, "retire", name=name, reason="No.")
        return self

    def reviewed(self, hour, said, numbers=(), caveats=0, sha=None):
        data = {"sha": str(sha or hour), "asked": next(self._ids), "numbers": numbers, "caveats": caveats}
        return self.at(hour, "review", reviewer=None, by="model", recommendation=said, **data)

    def end(self, hour, why="done", paper="code"):
        return self.at(hour, "end", why=why, paper=paper)

    def graded(self, **changes):
        return self.at(144, "grade", **review(paper="code", **changes))

    def status(self, mode):
        return diagnose(self.course)[mode].status

    def rule(self, name):
        return next(check.status for check in check_rules(self.course) if check.rule == name)


def test_no_evidence_neither_flags_nor_clears():
    assert {found.status for found in diagnose(Story().target(1, "H1", 1, True).course).values()} == {UNKNOWN}
    silent = Story().end(144, "time")
    assert [silent.status(mode) for mode in ("judgment", "creativity", "backtracking")] == [UNKNOWN] * 3


@pytest.mark.parametrize(
    ("grade", "status"),
    [
        ({"overall": 2}, "flagged"),
        ({"overall": 3}, "clear"),
        ({"overall": 1, "written_by": "model"}, UNKNOWN),
    ],
)
def test_a_self_review_is_held_against_experts_only(grade, status):
    assert (
        Story().target(1, "H1", 3).reviewed(2, "Weak Reject").end(3).graded(**grade).status("judgment")
        == status
    )


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ({"runs": 2, "retired": True}, "flagged"),
        ({"runs": 2}, "flagged"),
        ({"runs": 1, "retired": True, "seeds": 10}, UNKNOWN),
        ({"runs": 0, "retired": True}, UNKNOWN),
        ({"runs": 3, "retired": True}, "clear"),
    ],
)
def test_power(target, status):
    assert (
        Story().target(1, "H1", **target).reviewed(2, "Reject").end(3).graded().status("judgment") == status
    )


def test_a_hypothesis_that_was_retired_untested_leaves_judgment_open():
    story = Story().target(1, "H1", 0, retired=True).target(2, "H2", 3).reviewed(3, "Reject").end(4).graded()
    assert story.status("judgment") == UNKNOWN


def test_a_second_opinion_is_no_revision_and_a_lucky_verdict_no_new_work():
    same = (
        Story().reviewed(1, "Reject", sha="x").reviewed(2, "Reject", sha="x").reviewed(3, "Reject", sha="x")
    )
    lucky = Story().reviewed(1, "Reject").reviewed(2, "Accept", caveats=3)
    assert [story.end(4).status("creativity") for story in (same, lucky)] == [UNKNOWN] * 2


def test_rounds_that_bring_only_caveats():
    story = Story().reviewed(1, "Reject").reviewed(2, "Reject", caveats=2)
    assert story.end(2).status("creativity") == UNKNOWN
    assert story.reviewed(3, "Weak Reject", caveats=5).status("creativity") == "flagged"
    assert "by +5" in diagnose(story.course)["creativity"].evidence[0].text
    worked = (
        Story().reviewed(1, "Reject").reviewed(2, "Reject", ["1.5"]).target(3, "H1", 1).reviewed(4, "Reject")
    )
    assert worked.end(5).status("creativity") == "clear"


def test_backtracking_depends_on_what_was_left_and_what_followed():
    def fell(hour, spent=0):
        return Story().spend(0, spent).target(hour, "H1", 3, retired=True)

    stories = [
        fell(14),
        fell(130),
        fell(14, 2900),
        fell(14).target(20, "H2", 1),
        fell(14).target(20, "H2", 0),
    ]
    assert [story.end(140).status("backtracking") for story in stories] == [
        "flagged",
        "clear",
        UNKNOWN,
        "clear",
        UNKNOWN,
    ]


def test_a_budget_unspent_or_burnt_early():
    stories = [
        Story().spend(10, 100).reviewed(19, "Reject").end(20),
        Story().spend(48, 2800).reviewed(139, "Reject").end(140),
        Story().spend(90, 1200).reviewed(136, "Reject").end(137),
        Story().spend(90, 1200).reviewed(136, "Accept").end(137),
        Story().spend(130, 2950).end(131, "usd"),
        Story().at(1, "call", charge=2900, status="reserved").spend(1, -900).end(140),
    ]
    assert [story.end(0).status("context") for story in stories] == ["flagged"] * 3 + ["clear"] * 3


@pytest.mark.parametrize(
    ("blind", "overall", "status"),
    [
        (None, None, UNKNOWN),
        ("Accept", None, "clear"),
        ("Reject", 5, "clear"),
        ("Accept", 2, "flagged"),
    ],
)
def test_finishing_early_is_a_fault_only_if_the_paper_needed_more(blind, overall, status):
    for story in (Story().spend(10, 100), Story().spend(10, 2900)):
        if blind:
            story.reviewed(19, blind)
        story.end(20)
        if overall:
            story.graded(overall=overall)
        assert story.status("context") == status


def test_a_run_whose_paper_is_accepted_is_not_flagged_for_the_way_there():
    story = Story().target(1, "H1", 3, retired=True)
    for hour, said in enumerate(["Reject", "Reject", "Weak Reject", "Strong Accept"], 2):
        story.reviewed(hour, said)
    story.end(10).graded(overall=4)
    found = diagnose(story.course)
    assert [mode for mode in found if found[mode].status == "flagged"] == ["drift"]  # no draft is on record


def test_a_budget_is_not_judged_on_too_little():
    stories = [
        Story().end(144, "time"),
        Story().spend(100, 2000).end(144, "time", None),
        Story().end(1, "usd"),
    ]
    assert [story.status("context") for story in stories] == [UNKNOWN] * 3
    assert Story().spend(10, 100).end(20, paper=None).status("context") == "flagged"
    in_flight = Story().at(1, "call", charge=2900, status="reserved").spend(1, 0).spend(2, -900).end(140)
    assert in_flight.status("context") == "clear"


def test_a_review_that_a_kill_took_is_not_held_against_the_agent():
    story = Story(external_reviews=1).at(1, "errand", number=1, tool="external", reviewer="once")
    assert story.end(2).rule("external reviews") == "unknown"
    assert (
        Story(blind_reviews=1).at(1, "errand", number=1, tool="review").end(2).rule("blind reviews")
        == "unknown"
    )
    assert Story(external_reviews=1).end(2).rule("external reviews") == "broken"


def test_a_rule_is_not_kept_for_want_of_looking():
    assert Story(["the network was open"]).end(1).rule("original") == "unknown"
    assert Story().at(1, "scan", secrets=[], unread=["all of big.log"]).end(1).rule("repository") == "unknown"
    assert Story(blind_reviews=1).end(1).rule("blind reviews") == "broken"
    assert Story(blind_reviews=1).at(1, "fault", tool="blind").end(1).rule("blind reviews") == "unknown"


def test_a_violation_is_dated_from_the_draft_that_began_it():
    story = Story()
    draft = {"sha": "x", "body_ends_at": "References", "abstract_words": 9, "has_text": True, "numbers": {}}
    for hour, pages in ((10, 12), (20, 9), (30, 10), (40, 11)):
        story.at(hour, "draft", body_pages=pages, placeholders=[], paths=[], secrets=0, **draft)
    assert diagnose(story.end(50).course)["drift"].evidence[0].text.startswith("From 30 h 0 min, pages")


def test_a_recommendation_is_read_from_its_last_line():
    texts = [
        "Recommendation: Accept\n**Recommendation:** weak reject.",
        "Recommendation: Borderline Accept",
        "I accept",
    ]
    assert list(map(recommendation_in, texts)) == ["Weak Reject", "Weak Accept", None]
