"""Running a task's tests on a submission, in a container of their own, and reading the reward that they write."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from assay.bench.benchmark import Inside
from assay.bench.harbor.config import HarborConfig
from assay.bench.marks import Mark
from assay.bench.running.context import BenchContext, HarnessFailure
from assay.bench.running.inside import ROOTS_HOME, mounted
from assay.bench.running.submission import Absent, Unusable, read_answer
from assay.sandbox import Step
from assay.sandbox.files.workspace import Workspace
from assay.sandbox.site import Shown
from assay.text.words import one_line

COMMAND = "chmod +x /tests/test.sh && bash -c /tests/test.sh"
MOST_TESTS = 1000  # that are kept by name


def verify(
    tests: Path,
    config: HarborConfig,
    inside: Inside,
    env: Mapping[str, str],
    submission: Path,
    context: BenchContext,
) -> Mark:
    """Raises HarnessFailure if they give no reward: to Harbor that is an error, and not a zero."""
    network = context.spec.sandbox.network and config.allows_network(config.verifier)
    site = replace(context.site, limits=context.site.limits.model_copy(update={"network": network}))
    linked = {
        path: node
        for path, node in {**context.made, **context.data(tests.parent.name)}.items()
        if isinstance(node, Shown)
    }
    with site.desk(linked) as desk:
        # The submission has its own links to what is shown.
        shutil.rmtree(desk.task)
        shutil.copytree(submission / "task", desk.task, symlinks=True)
        folders = {"/tests": desk.root / "tests", "/logs": desk.root / "logs"}
        Workspace(folders["/tests"]).lay(context.copies(tests.resolve(), ""))
        results = folders["/logs"] / "verifier"
        results.mkdir(parents=True)

        def place(step: Step) -> Step:
            return mounted(step, inside, folders, {**ROOTS_HOME, **env})

        outcome = context.run(desk, COMMAND, config.verifier_seconds, place)
        # It may quote expected values, so it stays out of the card.
        printed = submission.with_name(f"{submission.name}-tests.log")
        printed.write_text(context.job.secrets.redact(outcome.output), encoding="utf-8", errors="replace")
        try:
            if results.resolve() != results:
                raise Unusable("/logs/verifier is a link")
            reward = read_reward(results)
        except Unusable as fault:
            raise HarnessFailure(
                f"the tests {outcome.cause}, and {fault}; {printed} has their output"
            ) from None
        checks = _tests_in(results)
    reason = "" if checks or reward == 1 else f"the tests gave a reward of {reward:g}"
    return Mark(score=reward, corrected=reward, reason=reason, checks=checks)


def read_reward(results: Path) -> float:
    """reward.json wins over reward.txt. Of several numbers, the one that is called `reward` is the score."""
    try:
        try:
            reward = json.loads(read_answer(results, "reward.json"))
        except Absent:
            reward = float(read_answer(results, "reward.txt"))
    except Absent:
        raise Unusable("wrote neither reward.json nor reward.txt") from None
    except (ValueError, RecursionError):
        raise Unusable("their reward cannot be read") from None
    if isinstance(reward, dict):
        reward = next(iter(reward.values())) if len(reward) == 1 else reward.get("reward")
    if not isinstance(reward, int | float):
        raise Unusable("reward.json has no number called `reward`")
    if not 0 <= reward <= 1:
        raise Unusable("their reward is not from 0 to 1, as a benchmark's must be")
    return float(reward)


def _tests_in(results: Path) -> dict[str, str]:
    """By the report in the Common Test Report Format that many tasks leave. Its messages may hold expected values."""
    with suppress(Unusable, ValueError, RecursionError, LookupError, TypeError):
        tests = json.loads(read_answer(results, "ctrf.json"))["results"]["tests"][:MOST_TESTS]
        ran = [test for test in tests if test["status"] in ("passed", "failed")]
        return _by_name([(str(test["name"]), test["status"] == "passed") for test in ran])
    return {}


def _by_name(tests: list[tuple[str, bool]]) -> dict[str, str]:
    """So may a test's parameters, in brackets after its name. It passes if it does with them all."""
    checks: dict[str, str] = {}
    for name, has_passed in tests:
        plain = one_line(name.partition("[")[0], 200)
        checks[plain] = checks.get(plain, "") if has_passed else "failed"
    return checks
