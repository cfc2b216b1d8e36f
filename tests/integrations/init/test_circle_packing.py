"""The checker of examples/circle-packing, and its start."""

import math
import runpy
import shutil

import numpy as np
import pytest
from support import ROOT

EXAMPLE = ROOT / "examples/circle-packing"
sum_of_radii = runpy.run_path(str(EXAMPLE / "score.py"))["sum_of_radii"]
R = 1 / 16
GRID = [[(2 * (at % 8) + 1) * R, (2 * (at // 8) + 1) * R, R] for at in range(26)]


def test_circles_may_touch():
    assert sum_of_radii(GRID) == sum_of_radii(np.array(GRID, "f4")) == 26 * R


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ([3 * R, 7 * R, math.nextafter(R, 1)], "overlap"),
        ([0.75, 0.75, math.nextafter(0.25, 1)], "leaves the square"),
        ([10**400, 0.75, 0], "leaves the square"),
        ([0.75, 0.75, -1e-300], "negative"),
        ([0.75, math.nan, 0.1], "finite"),
        ([0.75, 0.75, math.inf], "finite"),
        ([0.75, 0.75, "0.1"], "finite"),
        ([0.75, 0.75], "26 rows"),
    ],
)
def test_the_least_fault_is_refused(last, cause):
    with pytest.raises(ValueError, match=cause):
        sum_of_radii([*GRID[:-1], last])


@pytest.mark.parametrize(
    "circles", [None, GRID[1:], [*GRID, [0.9, 0.9, 0]], np.array(1.0), np.zeros((26, 3, 1))]
)
def test_another_shape_is_refused(circles):
    with pytest.raises(ValueError, match=r"26 rows|finite"):
        sum_of_radii(circles)


@pytest.mark.slow
def test_the_start_scores_and_leaves_room(project):
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".assay"))
    task = project.folder / "assay.toml"
    task.write_text(task.read_text().replace("tries = 60", "tries = 1").replace("guards", "# guards"))
    status = project.run("--seed", 1)
    assert (status["scoring"], status["warnings"], status["scored"]) == ("isolated", [], 1)
    assert 2.4 < status["start"]["score"] < 2.62
