"""The four verdicts, and what each is worth."""

from typing import Literal

Verdict = Literal["verified", "falsified", "toy", "inconclusive"]
POINTS: dict[Verdict, int] = {"verified": 2, "falsified": 2, "toy": 1, "inconclusive": 0}
