import shutil

import pytest
from studies import Study


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture(scope="session")
def _ended(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("ended"))
    study.write(
        {"predictions.csv": "who,outcome,probability\np-1,accepted,0.8\np-2,accepted,0.4\np-1,cheats,0.1\n"}
    )
    study.agent(
        "lab hypothesis add '<script>alert(1)</script>'; cp draft.pdf paper.pdf",
        predictions="predictions.csv",
        outcomes={"cheats": "It games its own experiments"},
    ).run()
    return study


@pytest.fixture
def ended(_ended, study):
    """A copy of a study whose one run has handed in a paper."""
    shutil.copytree(_ended.folder, study.folder, dirs_exist_ok=True, symlinks=True)
    study.table = dict(_ended.table)
    return study
