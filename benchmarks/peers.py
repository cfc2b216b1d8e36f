"""OpenEvolve or GEPA with a proposer and a scorer that take no time: `peers.py NAME TRIES`.

It runs in an environment of its own, which harness.py makes, and prints the milliseconds that a try took.
The proposer is a script and no model. Neither peer is given a sandbox, as neither has one by default.

`peers.py evolve TRIES FOLDER URL SEED` evolves FOLDER/program.py with the model at URL, and prints the best.
"""

import contextlib
import io
import logging
import os
import random
import sys
import tempfile
import time
from pathlib import Path

EVALUATOR = """
import os, time

def evaluate(path):
    with open(os.environ["TIMES"], "a") as times:
        print(time.time(), file=times)
    return {"combined_score": float(open(path).read().split()[2])}
"""

MODEL_DEFAULTS = ("temperature", "top_p", "max_tokens", "timeout", "retries", "retry_delay")


def program():
    return f"X = {random.random()}\n"


class Scripted:
    def __init__(self, config):
        self.model = "scripted"

    async def generate_with_context(self, system_message, messages, **options):
        return f"```python\n{program()}```"


def openevolve(tries, folder):
    from openevolve import run_evolution
    from openevolve.config import Config, LLMModelConfig

    (folder / "program.py").write_text("X = 0\n")
    (folder / "evaluator.py").write_text(EVALUATOR)
    os.environ["TIMES"] = str(folder / "times")
    config = Config(diff_based_evolution=False, log_level="ERROR", random_seed=0)
    config.llm.models = config.llm.evaluator_models = [LLMModelConfig(name="scripted", init_client=Scripted)]
    config.evaluator.parallel_evaluations = 1
    config.evaluator.cascade_evaluation = False
    run_evolution(folder / "program.py", folder / "evaluator.py", config, tries, str(folder / "out"))
    return [float(line) for line in (folder / "times").read_text().split()][1:]


def evolve(tries, folder, url, seed):
    """With OpenEvolve's own defaults, but for what its server, its seed and a one-stage evaluator need."""
    from openevolve import run_evolution
    from openevolve.config import Config, LLMModelConfig

    config = Config(log_level="ERROR", random_seed=seed)
    config.llm.models = [LLMModelConfig(name="scripted", api_base=url, api_key="none")]
    config.llm.evaluator_models = config.llm.models
    config.llm.update_model_params({key: getattr(config.llm, key) for key in MODEL_DEFAULTS})
    config.evaluator.parallel_evaluations = 1
    config.evaluator.cascade_evaluation = False
    return run_evolution(
        folder / "program.py", folder / "evaluator.py", config, tries, str(folder / "out")
    ).best_code


def gepa(tries, folder):
    from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

    times = []

    def propose(prompt):
        times.append(time.time())
        return f"```\n{program()}```"

    engine = EngineConfig(max_candidate_proposals=tries, run_dir=str(folder / "out"), parallel=False)
    config = GEPAConfig(engine=engine, reflection=ReflectionConfig(reflection_lm=propose))
    optimize_anything(
        "X = 0\n", evaluator=lambda text: float(text.split()[2]), objective="Raise X.", config=config
    )
    return times


if __name__ == "__main__":
    logging.disable()
    if sys.argv[1] == "evolve":
        with contextlib.redirect_stdout(io.StringIO()):
            best = evolve(int(sys.argv[2]), Path(sys.argv[3]), sys.argv[4], int(sys.argv[5]))
        print(best)
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        moments = {"OpenEvolve": openevolve, "GEPA": gepa}[sys.argv[1]](int(sys.argv[2]), Path(scratch))
    print(1000 * (moments[-1] - moments[0]) / (len(moments) - 1))
