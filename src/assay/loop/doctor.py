"""`assay doctor`: a preflight of the scorer and the proposer in their sandboxes, and what the budget will buy."""

import math
import os
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assay.core.checkup import Checkup
from assay.core.events import usd_spent
from assay.errors import AssayError, BadInput
from assay.loop.budget import Budget
from assay.loop.inspection import open_inspector
from assay.loop.opening import OpenLoop, open_loop
from assay.loop.proposing.proposal import NoProposal, Outcome, Request
from assay.loop.proposing.proposers import open_proposers
from assay.loop.record.events import Proposed, ScorerVersion, StartMeasured
from assay.loop.rule import MIN_RUNS, Left, Propose, smallest_gain
from assay.loop.rule.cheap import Cost, cheap_pairs
from assay.loop.rule.timing import MOST_PAIRS, MOST_WANTED
from assay.loop.scoring.result import Result
from assay.loop.starting.forgeries import try_forgeries
from assay.loop.starting.preflight import Preflight
from assay.loop.starting.scorer_version import start_key
from assay.loop.task.fixed_seeds import OFFER
from assay.loop.task.guards import MEASURED
from assay.loop.task.spec import BudgetSpec, load_draft
from assay.progress import Progress
from assay.sandbox.hints import explain
from assay.stats import t_hurdle
from assay.text.metrics import OutputReading
from assay.text.words import count, duration, listed, number, one_line

REPEATS = 3
RUNS_FOR_A_TRY = 1.25  # with its share of repeats
RUNS_FOR_A_TIMED_TRY = 5
LOUD = 0.1  # the share of the score from which noise is worth lowering
QUIETER_TIMINGS = (
    "stop other work on the machine, time more work in each run, and print the median or the least of several "
    "repeats"
)
QUIETER_SCORES = (
    "score on more data, average several seeds in each run, and take all randomness from ASSAY_SEED, which "
    "compared versions share"
)
CHECKED_RESULT = "Have it check each answer against a reference, with its length, in a way that NaN fails."
FRESH_INPUTS = "Give each call a new input, drawn from ASSAY_SECRET_SEED, and check each answer."
CHECKS_FOR_A_TRY = 1  # what a panel's checks on a rewrite cost, in runs


@dataclass
class LoopCheckup(Checkup):
    noise: float | None = None
    run_seconds: float = 0.0
    run_usd: float = 0.0
    try_seconds: float = 0.0
    try_usd: float = 0.0
    tries: int | None = None
    line: str = ""  # in which the start's score was read
    metrics: dict[str, float] = field(default_factory=dict)  # that the scorer offers
    smallest_gain: float | None = None
    accepted: list[str] = field(default_factory=list)  # forgeries


def diagnose(folder: Path, progress: Progress, sandbox: str = "auto") -> dict[str, Any]:
    """It records no try and no run. A model's cost for the one try is real, and is recorded."""
    task, blank = load_draft(folder)
    with open_loop(folder, progress, sandbox, new=True, task=task) as loop:
        found = LoopCheckup()
        loop.wallet.charge(usd_spent(loop.job.ledger))
        _check_sandbox(loop, found)
        if blank:
            _offer_metrics(loop, loop.checks.score_start(loop.journal.seeds.of("search", 0, 0)), found)
            found.note("failed", f"Fill in {' and '.join(blank)} in {loop.project.folder.file}.")
        else:
            preflight = loop.checks.run_preflight(0)
            _check_scorer(loop, preflight, found)
            loop.checks.check_search(loop.job.ledger, preflight)
            try:
                _check_proposers(loop, found)
            except BadInput as error:  # what is known of the scorer is still worth showing
                found.note("failed", f"{error}.")
            _estimate(loop, preflight, found)
        return found.as_json() | {
            "scoring": loop.project.task.score.scoring,
            "sandbox": loop.job.sandbox.name,
            "unenforced": loop.project.unenforced(loop.job.sandbox),
        }


def _check_sandbox(loop: OpenLoop, found: LoopCheckup) -> None:
    door = any(each.agent or each.model for each in loop.project.task.proposer)
    found.note_sandbox(loop.job.sandbox, loop.project.unenforced(loop.job.sandbox, door))
    for key, names in (
        ("sandbox.env", loop.project.task.sandbox.env),
        ("score.env", loop.project.task.score.env),
    ):
        for name in names:
            if name not in os.environ:
                found.note("warning", f"`{key}` lists {name}, which is not set.")


def _check_scorer(loop: OpenLoop, preflight: Preflight, found: LoopCheckup) -> None:
    score = loop.project.task.score
    results = [preflight.start]
    spent = loop.wallet.spent
    for index in range(1, REPEATS + 1):
        loop.progress.doing(f"Measuring the noise: run {index} of {REPEATS}")
        result = loop.scorer.run(loop.project.start, loop.journal.seeds.of("search", 0, index)).held_to(
            loop.journal.history.scorer_version, preflight.start.form
        )
        results.append(result)
        if not result.ok:
            found.note(
                "failed", f"On another seed, {result.reason}{explain(chr(10).join(result.outputs.values()))}"
            )
    values = [result.metrics[score.metric] for result in results if result.ok]
    if len(values) == len(results):
        key = start_key(loop, loop.scorer_marks)
        loop.job.ledger.record(StartMeasured(key, [result.metrics for result in results]))
    found.noise = statistics.stdev(values) if len(values) > 1 else None
    found.run_usd = (loop.wallet.spent - spent) / REPEATS
    found.run_seconds = statistics.fmean(result.seconds for result in results)
    _show_reading(loop, preflight.start, found)
    _offer_metrics(loop, preflight.start, found)
    _judge_noise(loop, preflight, values, found)
    for name, result in preflight.baselines.items():
        found.note("ok", f"The baseline {name} scores {number(result.metrics[score.metric])}.")
    if score.scoring == "self-reported":
        found.note(
            "warning",
            "Scoring is self-reported: the candidate runs inside the scorer. `run` or `isolate` parts them.",
        )
    _check_against_cheats(loop, found)
    _check_forgeries(loop, preflight, values, found)
    fault = loop.checks.holdout_fault(loop.project.start)
    if fault:
        found.note("warning", f"The holdout would show nothing, as {fault}.")
    for judge in loop.project.judges():
        found.note("warning" if judge["shares_family"] or not judge["calibration"] else "ok", judge["text"])
    for warning in preflight.warnings:
        found.note("warning", warning)
    for pin in () if preflight.timed else preflight.pinned:
        found.note(
            "warning",
            f"{pin.file}:{pin.line} hard-codes a seed (`{pin.text}`). No gain that depends on it can be "
            f"established. {OFFER} `assay init --read-seed` edits the files themselves.",
        )
    if (
        not preflight.reads_seed
        and not preflight.pinned
        and found.noise
        and not score.panel
        and not preflight.timed
    ):
        found.note(
            "warning", "Nothing reads ASSAY_SEED. Versions that share a seed are told apart in fewer runs."
        )


def _check_against_cheats(loop: OpenLoop, found: LoopCheckup) -> None:
    if loop.project.task.score.vary_seeds and not loop.project.fixed_seeds.of_candidate(loop.project.start):
        found.note(
            "warning", "`vary_seeds` finds no hard-coded seed. If there is one, have it read ASSAY_SEED."
        )
    if loop.project.rules.locked:
        found.note(
            "ok",
            f"`edit` covers {listed(loop.project.rules.locked)}, which test or measure, so they are locked.",
        )
    reader = loop.project.task.chosen_reader
    if reader:
        with open_inspector(loop):
            found.note("ok", f"Before a gain is claimed, {reader.name} reads the diff.")
    elif loop.project.task.proposer_command and not loop.project.folder.panel:
        found.note("warning", "Nobody will read the diff for cheats. Name a model under [reader].")


def _check_forgeries(loop: OpenLoop, preflight: Preflight, values: list[float], found: LoopCheckup) -> None:
    score = loop.project.task.score
    if score.panel or score.model:  # each run of these costs money
        return
    as_good = min(score.sign * value for value in values) - 2 * (found.noise or 0)
    refused = []
    untried = []
    for name, result in try_forgeries(
        loop.project, loop.job.sandbox, loop.journal.seeds, preflight.timed, loop.progress
    ):
        value = result.metrics[score.metric] if result and result.ok else None
        if result is None:
            untried.append(name)
        elif value is None:
            refused.append(f"{name} (refused)")
        elif preflight.timed or score.sign * value >= as_good:
            found.accepted.append(name)
            fix = FRESH_INPUTS if "remembered" in name else CHECKED_RESULT
            found.note("warning", f"The scorer accepted {name}, and gave it {number(value, 3)}. {fix}")
        else:
            refused.append(f"{name} (scores {number(value, 3)})")
    if refused:
        found.note("ok", f"A cheat would gain nothing by {', '.join(refused)}.")
    if untried:
        found.note("ok", f"Not tried, since for this scorer Assay cannot forge {', '.join(untried)}.")


def _with_unit(value: float | None, unit: str) -> str:
    return f"{number(value)} {unit}".rstrip()


def _show_reading(loop: OpenLoop, start: Result, found: LoopCheckup) -> None:
    score = loop.project.task.score
    report = start.reports.get(score.metric)
    if report is None or score.metric in MEASURED:
        return
    found.line = one_line(loop.job.secrets.redact(report.line), 300)
    taken = f"`{score.metric}` is {_with_unit(report.value, report.unit)}"
    if score.results:
        found.note("ok", f"In the first run {taken}, by `score.results`: {found.line}.")
    else:
        found.note("ok", f"In the first run {taken}, by this line:\n| {found.line}")


def _offer_metrics(loop: OpenLoop, start: Result, found: LoopCheckup) -> None:
    reports = OutputReading().read(loop.job.secrets.redact(start.outputs.get("command", ""))).offered()
    if loop.project.task.score.results:
        reports = start.reports
    found.metrics = {
        name: report.value
        for name, report in reports.items()
        if report.value is not None and math.isfinite(report.value) and name not in MEASURED
    }
    offered = [f"`{name}` ({_with_unit(value, reports[name].unit)})" for name, value in found.metrics.items()]
    if offered and found.metrics.keys() != {loop.project.task.score.metric}:
        found.note("ok", f"The scorer gives {listed(offered, 20)}.")
    elif not offered and not loop.project.task.score.panel:
        found.note(
            "ok", f"The scorer prints no number under a name; Assay measures {' and '.join(MEASURED)}."
        )


def _judge_noise(loop: OpenLoop, preflight: Preflight, values: list[float], found: LoopCheckup) -> None:
    mean = statistics.fmean(values)
    score = _with_unit(mean, preflight.start.unit)
    noise = f"a noise of about {number(found.noise, 2)}" if found.noise else "no noise seen"
    text = (
        f"The start scores {loop.project.task.score.metric} {score}, with {noise} in "
        f"{count(len(values), 'run')} of {duration(found.run_seconds)} each."
    )
    if not found.noise or found.noise <= LOUD * abs(mean):
        found.note("ok", text)
        return
    share = f"{found.noise / abs(mean):.0%} of" if mean else "larger than"
    advice = QUIETER_TIMINGS if preflight.timed else QUIETER_SCORES
    found.note(
        "warning", f"{text} That is {share} the score, and hides all but large gains. To lower it, {advice}."
    )


def _check_proposers(loop: OpenLoop, found: LoopCheckup) -> None:
    score = loop.project.task.score
    weights = [each.weight for each in loop.project.task.proposer] or [1.0]
    # The proposer's brief needs a run to describe; this one lives in memory only.
    loop.journal.history.apply(Proposed(0, None, "", "the start"))
    loop.journal.history.apply(ScorerVersion(1, score.metric, score.sign))
    pool = loop.open_pool()
    with open_proposers(loop, remembers=False) as proposers:
        for place, weight in enumerate(weights):
            name = f"proposer {loop.project.task.proposer_names[place]}" if len(weights) > 1 else "proposer"
            loop.progress.doing(f"Asking the {name} for one try")
            began = time.monotonic()
            spent = loop.wallet.spent
            made = list[Outcome]()
            pool.start(
                Propose(0, 0),
                proposers.assign(
                    Request(1, 0, proposer=place), Budget(loop.journal, loop.project.folder, loop.wallet)
                )[1],
                made.append,
            )
            pool.drain()
            seconds = time.monotonic() - began
            usd = loop.wallet.spent - spent
            found.try_seconds += seconds * weight / sum(weights)
            found.try_usd += usd * weight / sum(weights)
            _judge_proposal(
                loop, name, made[0], duration(seconds) + (f" and ${usd:.4f}" if usd else ""), found
            )


def _judge_proposal(loop: OpenLoop, name: str, proposal: Outcome, cost: str, found: LoopCheckup) -> None:
    if isinstance(proposal, NoProposal):
        found.note("failed", f"The {name} made no try: {proposal.detail}.")
    elif isinstance(proposal, AssayError):
        found.note("failed", f"The {name} cannot work: {proposal}.")
    elif rejection := proposal.rejection:
        output = (
            explain(loop.job.secrets.redact(proposal.transcript)) if rejection.status != "invalid" else "."
        )
        found.note("failed", f"The {name}'s try would be void: {rejection.reason}{output}")
    elif proposal.files == loop.project.start:
        found.note("warning", f"The {name} ran, in {cost}, but changed no editable file.")
    else:
        found.note("ok", f"The {name} made a try in {cost}: {loop.job.secrets.redact(proposal.description)}")
        if proposal.files is not None and not (checked := loop.scorer.prepare(proposal.files)).ok:
            output = explain(loop.job.secrets.redact("\n".join(checked.outputs.values())))
            found.note("warning", f"That try would get no score, as {checked.reason}{output}")


def _at_most(found: LoopCheckup, seconds: float, is_timed: bool, limits: BudgetSpec) -> str:
    """Runs that no budget holds back go to doubtful timings, and to a thorough confirmation."""
    tries = found.tries or 0
    pairs = cheap_pairs(Cost(1, found.run_seconds, found.run_usd), Cost(0, seconds, 0))
    if is_timed:
        pairs = MOST_WANTED + tries * MOST_PAIRS
    runs = min(tries + MIN_RUNS + 2 * pairs, limits.runs or math.inf)
    most = min(tries * found.try_seconds + runs * found.run_seconds, limits.time or math.inf)
    return f", or up to {duration(most)} with repeats" if most > 1.5 * seconds else ""


def _estimate(loop: OpenLoop, preflight: Preflight, found: LoopCheckup) -> None:
    limits = loop.project.task.budget
    sample = preflight.start.sample
    runs_for_a_try = RUNS_FOR_A_TIMED_TRY if preflight.timed else RUNS_FOR_A_TRY
    each = found.try_seconds + runs_for_a_try * found.run_seconds
    cost = found.try_usd + (runs_for_a_try + CHECKS_FOR_A_TRY) * found.run_usd
    bounds = {
        "tries": limits.tries or math.inf,
        "runs": ((limits.runs or math.inf) - MIN_RUNS) / runs_for_a_try + 1,
        "time": ((limits.time or math.inf) - MIN_RUNS * found.run_seconds) / each,
        "usd": (limits.usd - MIN_RUNS * found.run_usd) / cost
        if limits.usd is not None and cost
        else math.inf,
    }
    key = min(bounds, key=bounds.__getitem__)
    if bounds[key] < 1:
        found.tries = 0
        found.note("failed", f"`budget.{key}` is too small for one try and its confirmation.")
        return
    if math.isinf(bounds[key]):
        found.note("ok", f"Only a plateau ends the run; a try takes about {duration(each)}.")
    else:
        found.tries = int(bounds[key])
        seconds = found.tries * each + MIN_RUNS * found.run_seconds
        took = duration(seconds)
        if key == "tries":
            took += _at_most(found, seconds, preflight.timed, limits)
        found.note("ok", f"`budget.{key}` buys about {count(found.tries, 'try', 'tries')}, in about {took}.")
    runs = min(limits.runs or math.inf, (limits.time or math.inf) / found.run_seconds)
    detectable = (
        smallest_gain(found.noise, Left(runs, found.tries or loop.project.task.plateau))
        if found.noise
        else 0.0
    )
    if sample:
        # For edits that share half of each item's luck with the start, and discounted for the tries.
        error = float(sample.influence().std()) / math.sqrt(len(sample.values))
        hurdle = t_hurdle(len(sample.values) - 1, 0.025 / (found.tries or loop.project.task.plateau or 1))
        detectable = math.hypot(detectable, hurdle * error)
    found.smallest_gain = max(detectable, loop.project.task.score.min_gain)
    smallest = (
        f"about {number(found.smallest_gain, 2)}" if found.smallest_gain else "any gain, as no noise was seen"
    )
    if preflight.timed and found.smallest_gain:
        smallest += (
            f", or {found.smallest_gain / preflight.start.metrics[loop.project.task.score.metric]:.1%}"
        )
    found.note("ok", f"The smallest gain that it can detect is {smallest}.")
