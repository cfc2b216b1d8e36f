"""Freezing a study's protocol and predictions by digest, and amending them in the open.

What `freeze` refuses:

- A leak: The question, venue, instructions, arms' commands, names or starting files share eight words in a
  row with the original (its references apart), or hold one of its terms or addresses. Or the first three
  repeat one of its decimals of three digits or more. A hint in other words is not found.
- A key: It stands in the brief or a starting file. Use `sandbox.env`.
- `usd`: A model has no price, or it can't cover one call of each arm, or a model's required reviews.
- `time`: After `exploration`, it can't cover 10 s for each required review by a model, and 1 s for any other.
- `gpu_hours`: One experiment would spend them within a second.

The digest covers the settings, the predictions and all files; data too large to copy counts by name. After a
change, `run` waits for `freeze --amend REASON`, which the report lists. A run that has ended keeps the
protocol under which it ran.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assay.config import load_toml
from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.shadow.events import ProtocolFrozen, StudyBegan
from assay.shadow.planning import budgets, leaks, materials
from assay.shadow.planning.predictions import read_predictions
from assay.shadow.planning.seal import MARK_BYTES, Seal, marks_of
from assay.shadow.planning.spec import FILE, Study


@dataclass(frozen=True)
class StudyProtocol:
    """`parts` has a digest of each key of the study's file, and of the files that it names."""

    study: Study
    parts: dict[str, str]
    predictions: list[dict[str, Any]]
    seal: Seal

    @property
    def digest(self) -> str:
        return _digest(self.parts)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_protocol(folder: Path) -> StudyProtocol:
    """Raises BadInput for a malformed study, or one that leaks."""
    if not (folder / FILE).exists():
        raise BadInput(
            f"{folder / FILE}: not found; `assay shadow init` writes one, and "
            "`assay schema study.toml` lists its keys"
        )
    study = load_toml(folder / FILE, Study)
    original = materials.original_files(folder, study)
    start = materials.starting_files(folder, study)
    texts = [text for _, text in materials.texts_of(original)]
    seal = leaks.seal_of(folder, study.original, texts)
    leaks.refuse_leaks(folder, study, seal, start)

    predictions = read_predictions(folder / study.predictions, study) if study.predictions else []
    parts = {f"`{key}`": _digest(value) for key, value in study.model_dump(exclude_defaults=True).items()} | {
        "the original": materials.digest_of(original),
        "the starting files": materials.digest_of(start),
        "the reviewers' files": _digest(
            [
                materials.digest_of(materials.reviewer_files(folder, study, each))
                for each in study.command_reviewers
            ]
        ),
        "the predictions": _digest(sorted(map(_digest, predictions))),
    }
    return StudyProtocol(study, parts, predictions, seal)


def changed_parts(frozen: ProtocolFrozen | None, protocol: StudyProtocol) -> list[str]:
    before = frozen.parts if frozen else protocol.parts
    return sorted(part for part in before | protocol.parts if before.get(part) != protocol.parts.get(part))


def find_obstacles(folder: Path, study: Study) -> list[str]:
    """What would make every run fail, whatever its agent did."""
    obstacles = budgets.find_shortfalls(study)
    if study.rules.exploration and "paper.pdf" in materials.starting_files(folder, study):
        obstacles.append("a paper.pdf among the starting files breaks `rules.exploration` at once; rename it")
    return obstacles


def freeze(folder: Path, ledger: Ledger, protocol: StudyProtocol, reason: str | None) -> bool:
    """Records the protocol if it is new, and says whether it was. A change needs a reason."""
    frozen = ledger.newest(ProtocolFrozen)
    changed = changed_parts(frozen, protocol)
    if frozen and not changed:
        return False
    if changed and not (reason and reason.strip()):
        raise BadInput(
            f"{folder / FILE}: {', '.join(changed)} changed since the protocol was frozen. Undo the change, or "
            'record it with `assay shadow freeze --amend "REASON"`; the report lists every amendment'
        )
    obstacles = find_obstacles(folder, protocol.study)
    if obstacles:
        raise BadInput("\n".join(f"{folder / FILE}: {obstacle}" for obstacle in obstacles))
    table = protocol.study.model_dump(exclude_unset=True)
    # Apart from the event, so that nothing that prints events can print these.
    sealed = {"original": json.dumps(table.pop("original")).encode(), "marks": b"".join(protocol.seal.marks)}
    if not frozen:
        reason = None
    with ledger.together():
        if ledger.kind is None:
            ledger.record(StudyBegan("shadow"))
        ledger.record(
            ProtocolFrozen(protocol.digest, protocol.parts, changed, table, reason, protocol.predictions),
            sealed,
        )
    return True


def study_of(ledger: Ledger, event: ProtocolFrozen) -> Study:
    original = json.loads(ledger.attachment(event.event_id, "original"))
    return Study.model_validate(event.study | {"original": original})


def recorded_seal(ledger: Ledger) -> Seal:
    """Of every version of the protocol: an amendment unseals nothing but what it allows in so many words."""
    marks: set[bytes] = set()
    originals = []
    for event in list(ledger.read(ProtocolFrozen)):
        packed = ledger.attachment(event.event_id, "marks")
        marks |= {packed[at : at + MARK_BYTES] for at in range(0, len(packed), MARK_BYTES)}
        originals.append(study_of(ledger, event).original)
    addresses = dict.fromkeys(address for original in originals for address in original.addresses)
    terms = dict.fromkeys(term for original in originals for term in original.terms)
    return Seal(marks - marks_of(originals[-1].allow), list(addresses), list(terms))
