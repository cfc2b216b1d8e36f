"""Compare Assay's keep rule with its rivals, at equal budgets, in worlds whose truth is known."""

import argparse
import functools
import itertools
import math
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from keep_players import RULES, Game, WorkerPool
from keep_worlds import DECEPTIVE, FIXED_DATA, MAIN, VARIANTS, Recorded, World

from assay.loop.rule import Left

SUITES = {"main": MAIN, "variants": VARIANTS, "fixed-data": FIXED_DATA, "valleys": DECEPTIVE}
WORLDS = MAIN | VARIANTS | FIXED_DATA | DECEPTIVE
STAGES = (0.25, 0.5, 0.75)
ALONE = WorkerPool()


@dataclass(frozen=True)
class Result:
    """Means over the searches. A share of nothing is NaN."""

    gain: float  # true, of the final best over the start
    stages: tuple[float, ...]  # the same, part of the way through the budget
    runs: float
    time: float  # in runs, with the confirmation
    keeps: float
    false_keeps: float  # of the keeps: no truly better than the best before
    claims: float
    false_claims: float  # of the searches: a gain claimed where there is none
    confirmed: float
    coverage: float  # of the confirmed searches
    power: float  # of the searches that gained five standard deviations of one score: claimed


def tally(game: Game) -> dict[str, float]:
    world = game.world
    truths = [world.truth(world.start)] + [world.truth(version) for _, version in game.keeps]
    gain = truths[-1] - truths[0]
    large = gain > 5 * world.spread(world.start)
    low, high = game.interval or (math.nan, math.nan)
    reached = {stage: sum(spent <= stage for spent, _ in game.keeps) for stage in STAGES}
    return {
        "gain": gain,
        **{f"gain at {stage}": truths[count] - truths[0] for stage, count in reached.items()},
        "runs": game.runs,
        "time": game.now,
        "keeps": len(game.keeps),
        "false keeps": sum(after <= before for before, after in itertools.pairwise(truths)),
        "claims": game.claimed,
        "false claims": game.claimed and gain <= 0,
        "confirmed": game.interval is not None,
        "covered": low - 1e-9 <= gain <= high + 1e-9,
        "large": large,
        "large claimed": large and game.claimed,
    }


def measure(
    make: Callable[[random.Random], World],
    rule: str,
    budget: Left,
    repeats: int,
    seed: int = 0,
    pool: WorkerPool = ALONE,
) -> Result:
    total: Counter[str] = Counter()
    for repeat in range(repeats):
        game = Game(make(random.Random(f"{seed}/{repeat}")), budget, pool, random.Random(repeat))
        RULES[rule](game)
        total.update(tally(game))

    def share(part: str, whole: str) -> float:
        return total[part] / total[whole] if total[whole] else math.nan

    return Result(
        gain=total["gain"] / repeats,
        stages=tuple(total[f"gain at {stage}"] / repeats for stage in STAGES),
        runs=total["runs"] / repeats,
        time=total["time"] / repeats,
        keeps=total["keeps"] / repeats,
        false_keeps=share("false keeps", "keeps"),
        claims=total["claims"] / repeats,
        false_claims=total["false claims"] / repeats,
        confirmed=total["confirmed"] / repeats,
        coverage=share("covered", "confirmed"),
        power=share("large claimed", "large"),
    )


def percent(share: float, digits: int = 1) -> str:
    return "-" if math.isnan(share) else f"{share:.{digits}%}"


def columns(result: Result, greedy: Result) -> dict[str, str]:
    unit = greedy.gain if greedy.gain > 1e-9 else math.nan
    return {
        "runs": f"{result.runs:.0f}",
        "gain / greedy's": percent(result.gain / unit),
        "at ¼, ½, ¾": " ".join(percent(gain / unit, 0) for gain in result.stages),
        "keeps": f"{result.keeps:.2f}",
        "false keeps": percent(result.false_keeps),
        "claims": percent(result.claims),
        "false claims": percent(result.false_claims),
        "coverage": percent(result.coverage),
        "power": percent(result.power),
    }


def in_equal_time(worlds: dict[str, Callable[[random.Random], World]], args: argparse.Namespace) -> None:
    """Gains are in percent of serial greedy's."""
    print(
        "| world | greedy's runs | greedy, overlap | Assay | Assay, overlap | false keeps | claims | coverage |"
    )
    print("|---" * 8 + "|")
    for runs, (name, make) in itertools.product(args.runs, worlds.items()):
        time = 1 + (runs - 1) * (1 + args.proposing) + 1e-6
        serial = WorkerPool(1, args.conflicts, proposing=args.proposing, time=time, doctor=args.doctor)
        unit, *results = (
            measure(
                make,
                rule,
                Left(math.inf, math.inf),
                args.repeats,
                args.seed,
                replace(serial, overlap=overlap),
            )
            for rule, overlap in itertools.product(("greedy", "assay"), (False, True))
        )
        gains = [percent(each.gain / unit.gain if unit.gain > 1e-9 else math.nan, 0) for each in results]
        shares = map(percent, (results[-1].false_keeps, results[-1].claims, results[-1].coverage))
        print(f"| {' | '.join([name, str(runs), *gains, *shares])} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=4000, help="searches a row")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suite", choices=SUITES, default="main")
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, metavar="NAME")
    parser.add_argument("--table", type=Path, help="a CSV of recorded runs: settings, seed, loss")
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES)[:-1])
    parser.add_argument("--workers", type=int, default=1, help="for every rule, greedy too")
    parser.add_argument(
        "--conflicts", type=float, default=ALONE.conflicts, help="the share of merges that fail"
    )
    parser.add_argument(
        "--cheap", action="store_true", help="runs are cheap enough to spend on rare failures"
    )
    parser.add_argument("--runs", type=int, nargs="+", default=[100, 500], help="budgets of scorer runs")
    parser.add_argument("--tries", type=int, nargs="+", help="budgets of tries instead, with unlimited runs")
    parser.add_argument("--doctor", action="store_true", help="`assay doctor` has measured the start's noise")
    parser.add_argument(
        "--proposing",
        type=float,
        help="budgets of time instead: what greedy needs for --runs, with proposals this long",
    )
    args = parser.parse_args()

    worlds = SUITES[args.suite]
    if args.worlds:
        worlds = {name: WORLDS[name] for name in args.worlds}
    if args.table:
        worlds = {args.table.stem: functools.partial(Recorded, path=args.table)}
    budgets = {f"{runs} runs": Left(runs, math.inf) for runs in args.runs}
    if args.tries:
        budgets = {f"{tries} tries": Left(math.inf, tries) for tries in args.tries}

    if args.proposing:
        in_equal_time(worlds, args)
        return

    header = None
    how = (args.repeats, args.seed, WorkerPool(args.workers, args.conflicts, args.cheap, doctor=args.doctor))
    for (label, budget), (name, make) in itertools.product(budgets.items(), worlds.items()):
        greedy = measure(make, "greedy", budget, *how)
        for rule in args.rules:
            result = greedy if rule == "greedy" else measure(make, rule, budget, *how)
            row = {"world": name, "budget": label, "rule": rule, **columns(result, greedy)}
            if header is None:
                header = f"| {' | '.join(row)} |\n{'|---' * len(row)}|"
                print(header)
            print(f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
