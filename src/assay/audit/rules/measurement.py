"""Whether the runs meet each part of a claim. This is arithmetic alone: what the runs mean is the reader's question.

- A statistic is computed for each seed. It meets the prediction if the 95% t interval of its mean lies within
  the tolerance, and misses it if the interval lies outside. Two statistics are compared by their difference
  on each seed. `>` and `<` are strict, and so is a paper's "more than".
- The tolerance is the paper's: half its last printed digit, twice its ±, or 10% after "about". A bound, a
  derived number and a single digit have none.
- A wider one needs its `tolerance_reason`, which the reader must accept. With no reason, only a person can
  accept it, and never for a measurement whose 99% interval excludes what the paper prints.
- `all` must hold in every row of every seed. The verdict says how many rows there were and how far they
  reached. One row that fails is a counterexample, if it fails again when its seed is run again. `max(x) <= 1`
  is not met if any seed breaks it.
- Numbers that are not whole count as equal within one part in 10⁹, so compare two sides and not their
  difference with 0. Whole numbers are exact up to 2⁵³; for an identity of longer ones, write their difference
  as a column.
- With n experiments on a claim, retracted ones too, each interval is a 100 - 5/n percent one; for a miss,
  each part counts as one more. If one experiment meets the prediction and another misses it, the claim is
  inconclusive until you retract one; only a result at full scale outranks a miss at reduced scale. All of
  them appear in the logbook.

A quoted number is read with the paper's words around it, wherever the quotation is cut: "about", a ±, and a
bound such as "at most", "does not exceed" or the end of a range.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from assay.audit.events import Arm
from assay.audit.measuring.parts import STRICT, ClaimPart, Relation
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.rules.quantities import Quantity, printed
from assay.stats import mean_of
from assay.text.words import number

CHANCE, ACCUSING_CHANCE = 0.05, 0.01
STILL = 1e-9  # values that differ by less, as a share, differ by arithmetic alone
Outcome = Literal["meets", "misses", "unclear"]


@dataclass(frozen=True)
class Predicted:
    """A part of a registration, beside what the paper prints."""

    part: ClaimPart
    place: int  # among the parts
    stated: Quantity | None  # its prediction, as the paper or the claim prints it
    papers_relation: Relation

    @property
    def relation(self) -> Relation:
        """Where the paper says "more than", equal is not enough, whatever is registered."""
        return self.papers_relation if self.papers_relation in STRICT else self.part.relation

    @property
    def papers_tolerance(self) -> float:
        """Its rounding or stated error. A bound has none."""
        return self.stated.precision if self.stated and self.papers_relation == "=" else 0.0

    @property
    def tolerance(self) -> float:
        if self.relation in STRICT:
            return 0.0
        return self.papers_tolerance if self.part.tolerance is None else self.part.tolerance

    @property
    def is_widened(self) -> bool:
        return self.tolerance > self.papers_tolerance * (1 + STILL)

    def beyond(self, value: float, relation: Relation | None = None) -> float:
        """How far a value lies on the wrong side of the prediction; negative on the right side of a bound."""
        over = value - self.part.prediction
        if abs(over) <= STILL * abs(self.part.prediction) and not float(value).is_integer():
            return 0.0
        return {"=": abs(over), "<": over, ">": -over}[(relation or self.relation)[0]]

    def __str__(self) -> str:
        return f"{self.part} (tolerance {number(self.tolerance, 3)})" if self.tolerance else str(self.part)


@dataclass(frozen=True)
class Measurement:
    """Of one part, in one arm. For a part that must hold in every row, `value` is that of the worst row."""

    target: Predicted
    values: Sequence[float]  # one for each seed
    looks: int  # the chances that this claim has had to be lucky

    @property
    def value(self) -> float:
        if self.target.part.of_every_row:
            return max(self.values, key=self.target.beyond)
        return self.values[0] if len(set(self.values)) == 1 else mean_of(self.values).value

    def margin(self, chance: float = CHANCE) -> float:
        """Half a t interval, widened so that it holds for all `looks` at once."""
        if self.target.part.of_every_row or len(set(self.values)) == 1:
            return 0.0
        return mean_of(self.values).margin(chance / 2 / self.looks)

    @property
    def noise(self) -> float:
        """How far one more run may fall from the mean, with 99% confidence: the paper's figure may be one run."""
        return self.margin(ACCUSING_CHANCE) * math.sqrt(len(self.values) + 1)

    @property
    def outcome(self) -> Outcome:
        outcome = self._by_its_interval()
        return "unclear" if outcome == "meets" and self.is_broken_by_a_seed else outcome

    @property
    def is_broken_by_a_seed(self) -> bool:
        """A mean over the seeds must not hide the one whose maximum is past the bound."""
        if not self.target.part.bounds_an_extreme:
            return False
        alone = (Measurement(self.target, [value], 1) for value in self.values)
        return any(each._by_its_interval() == "misses" for each in alone)

    def _by_its_interval(self) -> Outcome:
        target = self.target
        beyond = target.beyond(self.value)
        if target.relation in STRICT:
            if beyond + self.margin() < 0:
                return "meets"
            return "misses" if beyond - self.margin() >= 0 else "unclear"
        if beyond + self.margin() <= target.tolerance * (1 + STILL):
            return "meets"
        return "misses" if beyond - self.margin() > target.tolerance else "unclear"

    @property
    def meets_the_papers_terms(self) -> bool:
        return self._past_the_paper() + self.margin() <= 0

    @property
    def differs_from_the_paper(self) -> bool:
        """Clearly, by the paper's own rounding. Further registrations must not make that easier to pass."""
        return self._past_the_paper() > Measurement(self.target, self.values, 1).margin(ACCUSING_CHANCE)

    def _past_the_paper(self) -> float:
        target = self.target
        return target.beyond(self.value, target.papers_relation) - target.papers_tolerance * (1 + STILL)

    def __str__(self) -> str:
        margin = self.margin()
        if not margin:
            return number(self.value, 12 if float(self.value).is_integer() else 6)
        digits = math.floor(math.log10(max(abs(self.value), margin))) - math.floor(math.log10(margin)) + 2
        return f"{number(self.value, min(digits, 12))} ± {number(margin, 2)}"


def targets(attempt: Attempt, claim: Claim) -> list[Predicted]:
    found = []
    printed_numbers = [*attempt.quoted[0], *claim.quantities]
    for place, part in enumerate(attempt.promise.parts):
        # In `trend(error, n) < 0`, the 0 is no number of the paper's.
        is_a_sign = bool(part.rival) or (part.prediction == 0 and part.relation != "=")
        stated = None if is_a_sign else printed(part.prediction, printed_numbers)
        relation = part.relation
        if stated and not attempt.promise.derivation and (stated.bound or not part.of_every_row):
            relation = stated.bound or "="
        found.append(Predicted(part, place, stated, relation))
    return found


def measurements(attempt: Attempt, claim: Claim, looks: int, arm: Arm = "experiment") -> list[Measurement]:
    return [Measurement(each, attempt.values(arm, each.place), looks) for each in targets(attempt, claim)]


def misses(attempt: Attempt, claim: Claim, looks: int) -> list[Measurement]:
    """One part that fails is enough against a claim, so each part is one more chance to be unlucky."""
    chances = looks * len(attempt.promise.parts)
    return [each for each in measurements(attempt, claim, chances) if each.outcome == "misses"]


def is_still(values: Sequence[float]) -> bool:
    return max(values) - min(values) <= STILL * max(1.0, *map(abs, values))
