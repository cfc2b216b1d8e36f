"""Drafting a task for a project that was made for no loop."""

from pathlib import Path

from assay.config import read_text
from assay.loop.init.draft import Draft


def _present(folder: Path, *names: str) -> list[str]:
    return [name for name in names if (folder / name).exists()]


def draft_plain(folder: Path) -> Draft:
    scorers = _present(folder, "score.py", "evaluate.py", "eval.py")
    programs = _present(folder, "train.py", "solve.py", "main.py", "run.py")
    programs += sorted(path.name for path in folder.glob("*.py") if path.name not in scorers)
    program = programs[0] if programs else "train.py"
    draft = Draft(edit=[program], command=f"python {(scorers or [program])[0]}")
    if scorers and "ASSAY_OUT" in read_text(folder / scorers[0]):
        draft.run = f"python {program}"
    return draft
