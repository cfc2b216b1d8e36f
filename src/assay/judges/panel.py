"""A panel file, with its evidence."""

import glob
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from assay.config import load_toml, read_text
from assay.digests import digest
from assay.errors import BadInput
from assay.judges import prompts
from assay.judges.notes import note
from assay.judges.question import Exhibits, Question
from assay.judges.spec import JudgeSpec, PanelSpec

PANEL = "panel.toml"
MAX_EVIDENCE = 8_000_000  # characters, which no model's context holds


@dataclass(frozen=True)
class Panel:
    path: Path
    spec: PanelSpec
    evidence: tuple[str, ...]
    evidence_paths: tuple[Path, ...]

    @cached_property
    def review(self) -> Question[prompts.Review]:
        return prompts.review(self.spec.rubric)

    @cached_property
    def choice(self) -> Question[prompts.Choice]:
        return prompts.choice(self.spec.rubric)

    @property
    def has_holdout(self) -> bool:
        return any(judge.holdout for judge in self.spec.judges)

    def judges(self, holdout: bool = False) -> list[JudgeSpec]:
        if holdout and not self.has_holdout:
            raise BadInput(f"{self.path}: no judge is held out; add one with `holdout = true`")
        return [judge for judge in self.spec.judges if judge.holdout == holdout]

    def exhibits(self, **texts: str) -> Exhibits:
        """The evidence comes first, as the part that a provider can cache. Empty texts are shown too."""
        return [*(("evidence", text) for text in self.evidence), *texts.items()]

    def fingerprint(self, holdout: bool = False) -> str:
        """Scores under different fingerprints are on different scales."""
        asked = (self.review.fingerprint(judge) for judge in self.spec.judges if judge.holdout == holdout)
        return digest(sorted(asked), self.evidence)

    def notes(self, state: Path, writer: str | None = None, holdout: bool = False) -> list[dict[str, Any]]:
        """What goes with each judge's scores. `state` is the `.assay` folder that holds the calibrations."""
        judges = (judge for judge in self.spec.judges if judge.holdout == holdout)
        return [note(judge, self.review, "verdicts", state, writer or self.spec.writer) for judge in judges]


def load_panel(path: Path) -> Panel:
    spec = load_toml(path, PanelSpec)
    evidence: dict[Path, str] = {}
    size = 0
    for file in (file for pattern in spec.evidence for file in _matches(path, pattern)):
        if file not in evidence:
            evidence[file] = read_document(file)
            size += len(evidence[file])
        if size > MAX_EVIDENCE:
            raise BadInput(f"{path}: `evidence` holds over {MAX_EVIDENCE:,} characters; name fewer files")
    return Panel(path, spec, tuple(evidence.values()), tuple(evidence))


def find_panel(named: Path | None, beside: Path) -> Path:
    """The one named, else the one in the current folder, else the one beside this file."""
    usual = (path for path in (Path(PANEL), beside.parent / PANEL) if path.exists())
    found = named or next(usual, None)
    if found:
        return found
    raise BadInput(f"no {PANEL} here or beside {beside}; write one, or name it with --panel")


def read_document(path: Path) -> str:
    text = read_text(path)
    if "\0" in text or text.startswith("%PDF-"):
        raise BadInput(f"{path}: not plain text; save it as text or Markdown, in UTF-8")
    return text


def _matches(panel: Path, pattern: str) -> list[Path]:
    folder = panel.parent.resolve()
    found = (folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)))
    files = [path.resolve() for path in found if path.is_file()]
    if files:
        return files
    raise BadInput(
        f"{panel}: `evidence`: no file matches {pattern!r}; "
        'write a path or a pattern from the panel\'s folder, such as "evidence/*.md"'
    )
