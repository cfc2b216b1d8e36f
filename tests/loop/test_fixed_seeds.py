"""A score that is steady only because a seed is hard-coded establishes nothing."""

import pytest
from support import need

TRAIN = """
    import random
    from net.utils import seed_everything
    seed_everything()
    skill, draws = map(int, open("x").read().split())
    print("score:", skill + [random.random() for _ in range(draws)][-1] * {luck})
    """


def trainer(project, luck=1, **score):
    utils = "import random\ndef seed_everything(seed=1):\n    random.seed(seed)\n"
    project.write(
        {"x": "0 1", "net/__init__.py": "", "net/utils.py": utils, "train.py": TRAIN.format(luck=luck)}
    )
    project.write({"tests/test_net.py": "import random\nrandom.seed(3)\n", "plot.py": "seed = 4\n"})
    score = {"command": "python -S train.py", "metric": "score", "direction": "max", **score}
    return project.task(edit=["x"], score=score)


def test_a_lucky_draw_on_a_seed_in_a_helper_is_not_established(project):
    ran = trainer(project).tries("echo 0 2 >x").assay("run", "--json")
    assert "net/utils.py:2" in ran.err, "it is said before the night, too"
    assert "vary_seeds" in ran.err
    gain = ran.json["gain"]
    assert gain["estimate"] > 0
    assert not gain["established"]
    assert "(net/utils.py:2)" in gain["blocked"]


def test_a_seed_that_the_gain_does_not_depend_on_blocks_nothing(project):
    assert trainer(project, luck=0).tries("echo 1 2 >x").run()["gain"]["established"]


def test_the_seed_can_vary_in_assays_copy(project):
    status = trainer(project, vary_seeds=True).tries("echo 5 2 >x").run()
    assert (status["gain"]["established"], status["gain"]["basis"]) == (True, "seeds")
    assert status["gain"]["low"] < status["gain"]["high"]
    assert "seed=1)" in (project.folder / "net/utils.py").read_text()


def test_a_seed_that_a_try_adds_counts(project):
    project.write({"solve.py": "luck = 0\nprint('score:', luck)\n"})
    project.task(
        edit=["solve.py"], score={"command": "python -S solve.py", "metric": "score", "direction": "max"}
    )
    project.tries("sed -i 's/luck = 0/import random; luck = random.Random(7).random()/' solve.py")
    assert "solve.py:1" in project.run()["gain"]["blocked"]


@pytest.mark.slow
def test_a_seed_in_compiled_code_varies_too(project):
    need("cc")
    source = (
        '#include <stdio.h>\n#include <stdlib.h>\nint main() { srand(42); printf("%d", rand() % 1000); }\n'
    )
    project.number().write({"main.c": source})
    project.task(score={"build": "cc main.c", "run": "./a.out >$ASSAY_OUT/x", "vary_seeds": True})
    assert project.tries("echo 2 >x").run()["noise"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "is_real"), [("20 2", True), ("0 2", False)])
def test_in_noise_a_gain_must_hold_with_the_seed_varied(project, edit, is_real):
    trainer(project, luck="1 + __import__('os').urandom(1)[0] / 1e5")
    gain = project.tries(f"echo {edit} >x").run()["gain"]
    assert gain["low"] > 0
    assert gain["established"] == is_real
