"""A population of versions on islands. It chooses parents and nominates; it never moves the best.

- Grid: Each island divides the range of its members' features into as many cells as its share of `size`
  allows, and holds the worthiest version of each cell.
- Worth: A version's mean score, drawn towards its parent's by as much as noise could explain.
- Luck: Where there is noise, a member is scored again once it has been a parent, or turned a newcomer away, 4
  times; then after 16 more, 36, and so on. With two repeats its first score is dropped. A member that fails a
  repeat leaves; so does the best, unless the failure is excused. Repeats take at most one run for five tries.
- Parents: After a new top of all islands, 90% of the tries start from it, and that share halves with every 20
  tries that do not better it. The others go round the islands, mostly to members that have had few children,
  whatever their scores.
- Inspirations: The brief shows up to two more of the island's members, its top first, as diffs from the
  parent.
- Migration: After every 15 tries an island, each top is offered to the next island.
- Resets: After every 60 tries an island, the weaker half of the islands start again from the tops of the
  stronger half.
- Polish: The start, or a proposer's version, that holds a cell and has numeric settings is offered to the
  tuner, until three of its tries in a row gain nothing.
"""

import random
from collections.abc import Callable, Collection

from assay.loop.rule import Score
from assay.loop.strategy.island import Island, Member
from assay.loop.strategy.made import TUNER, Made

MIGRATION, RESET = 15, 60  # tries an island between these
STREAK, PATIENCE = 0.9, 20  # the share of tries from a new top of all, and the tries in which that halves
GREED = 0.15  # the share of an island's own turns that start from its top
INSPIRATIONS = 2
POLISH = 3  # tries of the tuner without a gain that end an idea's polishing
TRUST = 4  # times that a member may be relied on for each of its runs squared, before it is scored again
MOST_RUNS = 8
REPEATS_SHARE = 0.2  # of the tries, at most
MEMORY = 20  # tries, for the usual size of an edit


class Population:
    def __init__(self, islands: int, size: int, noise: Callable[[], float | None]) -> None:
        self.islands = [Island(size // islands) for _ in range(islands)]
        self._noise = noise
        self._shrink = 0.0
        self._known: dict[int, Member] = {}  # the members, the best, and those lately turned out
        self._best = self._tries = self._record_at = 0
        self._repeats = 0.0  # that may be spent now
        self._edit = 0.0  # the mean distance between a try's score and its parent's worth

    def worth(self, member: Member) -> float:
        """Its mean score, drawn towards its parent's by as much as noise could explain.

        The first score won it its place, so that one is dropped once there are two others.
        """
        scores = member.scores[1:] if len(member.scores) > 2 else member.scores
        mean = scores[0] if len(scores) == 1 else sum(scores) / len(scores)
        return mean + (member.expected - mean) * self._shrink / (self._shrink + len(scores))

    def worth_of(self, number: int) -> float | None:
        member = self._known.get(number)
        return self.worth(member) if member else None

    def add(self, made: Made, value: float | None) -> bool:
        """Takes in a try's first outcome. Returns whether it became the top of its island."""
        home = self.islands[self._home(made)]
        parent = self._known.get(made.parent)
        if parent and made.number:
            parent.children = parent.children + 1
            parent.relied_on = parent.relied_on + 1
            parent.polish -= made.proposer == TUNER and parent.polish > 0
        topped = False
        if value is not None:
            expected = self.worth(parent) if parent else value
            self._note_edit(abs(value - expected))
            member = Member(made.number, made.features, expected, [value])
            if made.tunable and (made.proposer != TUNER or value > expected):
                member.polish = POLISH
            if parent and value > expected and made.proposer == TUNER:
                parent.polish = 0  # the polishing goes on from the child
            self._known[made.number] = member
            tops = [self.worth(other) for island in self.islands for other in island.members[:1]]
            if self.worth(member) > max(tops, default=0) + (self._noise() or 0) / 2:
                self._record_at = self._tries
            for island in [home] if made.number else self.islands:
                topped = island.admit(member, self.worth) and island.members[0] is member
        if made.number:
            self._tick()
        return topped

    def repeat(self, score: Score) -> None:
        self._repeats -= not score.paired and bool(score.number)
        member = self._known.get(score.number)
        if member is None:
            return
        member.relied_on = 0
        if score.value is not None:
            member.scores = [*member.scores, score.value][-2 * MOST_RUNS :]
            self._note_edit(0)
        elif score.number != self._best:
            self._remove(score.number)

    def replace(self, number: int, best: int, score: float) -> None:
        """A version leaves for good. It may have been the best, and have held the place that `best` needs."""
        self.keep(best, score)
        self._remove(number)
        self.keep(best, score)

    def keep(self, best: int, score: float) -> None:
        """The best always has a place, whatever became of it meanwhile."""
        self._best = best
        if best not in self._known:
            blank = (None,) * len(self.islands[0].members[0].features)
            self._known[best] = Member(best, blank, score, [score])
        if not any(self._known[best] in island.members for island in self.islands):
            self.islands[best % len(self.islands)].admit(self._known[best], self.worth)

    def rival(self, former: Collection[int]) -> tuple[int, float] | None:
        """The worthiest member that was never the best, and how far it is ahead of the best, if at all."""
        members = [m for island in self.islands for m in island.members if m.number not in former]
        top = max(members, key=self.worth, default=None)
        gap = self.worth(top) - self.worth(self._known[self._best]) if top else 0
        return (top.number, gap) if top and gap > 0 else None

    def doubted(self, flying: Collection[int]) -> int | None:
        """A member to score again: it has been relied on for longer than its few runs deserve."""
        if not self._noise() or self._repeats < 1 + len(flying):
            return None
        due = {
            member.number: member.relied_on / len(member.scores) ** 2
            for island in self.islands
            for member in island.members
            if len(member.scores) < MOST_RUNS and member.number not in flying
        }
        number = max(due, key=due.__getitem__, default=None)
        return number if number is not None and due[number] >= TRUST else None

    def turn(self, number: int, rng: random.Random) -> tuple[int, bool]:
        """The island for this try, and whether it is to start from the top.

        Islands take turns, but while the worthiest member of all keeps being bettered, most tries go there.
        """
        if rng.random() < STREAK * 0.5 ** ((self._tries - self._record_at) / PATIENCE):
            tops = [self.worth(island.top(self.worth)) for island in self.islands]
            return tops.index(max(tops)), True
        return number % len(self.islands), rng.random() < GREED

    def unpolished(self, island: int) -> Member | None:
        owed = [member for member in self.islands[island].members if member.polish > 0]
        return max(owed, key=self.worth, default=None)

    def draw(self, island: int, greedy: bool, rng: random.Random) -> tuple[int, tuple[int, ...]]:
        """A parent, and others to learn from: the island's top, and members from other cells."""
        home = self.islands[island]
        top = home.top(self.worth)
        parent = top if greedy else home.draw(rng)
        others = [member for member in home.members if member is not parent and member is not top]
        shown = ([top] if top is not parent else []) + rng.sample(others, min(len(others), INSPIRATIONS))
        return parent.number, tuple(member.number for member in shown[:INSPIRATIONS])

    def census(self) -> list[dict[str, int]]:
        return [
            {"members": len(island.members), "resets": island.resets, "top": island.top(self.worth).number}
            for island in self.islands
        ]

    def _remove(self, number: int) -> None:
        self._known.pop(number, None)
        for island in self.islands:
            others = [member for member in island.members if member.number != number]
            island.members = others or [self._known[self._best]]

    def _home(self, made: Made) -> int:
        return (made.number if made.island is None else made.island) % len(self.islands)

    def _note_edit(self, distance: float) -> None:
        if distance:
            self._edit += (distance - self._edit) / min(self._tries + 1, MEMORY)
        noise = self._noise() or 0.0
        # The noise's variance over that of true changes, which are taken to be no smaller than the noise.
        self._shrink = (noise / max(self._edit, noise)) ** 2 if noise else 0.0

    def _tick(self) -> None:
        self._tries += 1
        self._repeats = min(self._repeats + REPEATS_SHARE, 2.0 * len(self.islands))
        rounds, within = divmod(self._tries, len(self.islands))
        if within or rounds % MIGRATION or not self.islands[0].members:
            return
        tops = [island.top(self.worth) for island in self.islands]
        if rounds % RESET == 0:
            ranked = sorted(range(len(tops)), key=lambda n: self.worth(tops[n]), reverse=True)
            for strong, weak in zip(ranked, reversed(ranked[(len(tops) + 1) // 2 :]), strict=False):
                self.islands[weak].members = [tops[strong]]
                self.islands[weak].resets += 1
        else:
            for island, migrant in zip(self.islands, tops[-1:] + tops[:-1], strict=True):
                island.admit(migrant, self.worth)
        held = {self._best, *(member.number for island in self.islands for member in island.members)}
        held.update(list(self._known)[-MIGRATION * len(self.islands) :])
        self._known = {number: member for number, member in self._known.items() if number in held}
