"""The unattended batch. It audits and stages; nothing here can approve or publish."""

import time
from pathlib import Path

from assay.audit.batch import FAULTS, find_audits
from assay.audit.batch.ranking import rank
from assay.audit.batch.status import FRUITLESS_TURNS, fruitless, status_of
from assay.audit.work.run import run_audit
from assay.core.workers import for_each
from assay.errors import AssayError, BadInput
from assay.progress import Progress


def run_batch(root: Path, progress: Progress, sandbox: str = "auto", workers: int = 1) -> None:
    """One paper's failure stops no other. Papers that arrive meanwhile are taken up before the end."""
    folders = find_audits(root)
    if folders == [root]:
        run_audit(root, progress, sandbox, workers)
        return
    taken: set[Path] = set()
    failed: list[Path] = []
    barren: list[Path] = []
    stopped: list[Path] = []

    def one(folder: Path) -> None:
        began = time.time()
        try:
            if stopped or run_audit(folder, progress, sandbox):
                stopped.append(folder)
                return
        except FAULTS as error:
            progress.warn(str(error) if isinstance(error, BadInput) else f"{folder}: {error}")
            failed.append(folder)
            return
        barren[:] = [*barren, folder] if fruitless(folder, began) else []
        if len(barren) >= FRUITLESS_TURNS:
            flag = status_of(folder)["agent_failure"]
            raise AssayError(
                f"the agent got nothing done on {len(barren)} papers in a row, so the batch stops: {flag}"
            )

    while {*folders} - taken and not stopped:
        progress.doing("Ranking the papers")
        waiting = [path for paper in rank(root) if (path := Path(paper["folder"])) not in taken]
        taken |= {*waiting}
        for_each(waiting, one, workers)
        folders = find_audits(root)
    if failed:
        raise AssayError(
            f"{len(failed)} of {len(taken)} audits could not go on: {', '.join(map(str, failed))}"
        )
