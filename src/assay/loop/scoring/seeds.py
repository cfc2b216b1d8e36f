"""The seeds of a loop. Each purpose has its own, so that a confirmation never meets a seed of the search."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Self

from assay.loop.scoring.result import Seeds


def _number(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


@dataclass(frozen=True)
class SeedSource:
    job: int
    seed: int
    salt: str  # random whatever `--seed` is: a seed that people type can be guessed

    @classmethod
    def fresh(cls, job: int, seed: int | None) -> Self:
        return cls(job, secrets.randbits(31) if seed is None else seed, secrets.token_hex(16))

    def of(self, purpose: str, round_: int, index: int) -> Seeds:
        place = self.job, purpose, round_, index
        return Seeds(_number(self.seed, *place), _number(self.salt, *place))
