"""How long the example study takes, and the report on six days of events."""

import json
import random
import shutil
import tempfile
import uuid
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from harness import ROOT, assay

from assay.core.ledger import Ledger
from assay.models import Call, Tokens
from assay.secrets import Secrets

EVENTS, SECONDS, TICK = 200_000, 6 * 86400, 10
RUNS = ("sound", "careless")
# Of each run, in six days. Ticks take 51,840 events a run, and model calls (two events each) take the rest.
MIX = {"experiment": 1500, "note": 1500, "look": 1000, "draft": 400, "review": 60, "scan": 144, "session": 20}
MIX |= {"hypothesis": 40, "helper": 150}
WORDS = "the shift detector fails on wide tables unless its threshold is set from held out rows".split()  # noqa: SIM905


def events_of(kind, number, real, draw):
    """One act of an agent, as the events that it leaves. `real` has those of the example, as patterns."""
    text = " ".join(draw.choices(WORDS, k=draw.randrange(10, 120)))
    match kind:
        case "tick":
            return [("tick", {})]
        case "call":
            held = Call(uuid.uuid4().hex, "claude-opus-4-5", "high", "reserved", "reservation", 1.5, 1.5)
            paid = {"status": "ok", "basis": "usage", "usd": 0.1, "charge": -1.4, "seconds": 12.3}
            return [
                ("call", asdict(held)),
                ("call", asdict(held) | paid | {"tokens": asdict(Tokens(90_000, 700))}),
            ]
        case "experiment" | "review":
            data = {"hypothesis": f"H{draw.randrange(1, 40)}"} if kind == "experiment" else {}
            if kind == "review":
                data = {"sha": str(number), "numbers": [f"{draw.random():.3f}" for _ in range(300)]}
            return [("errand", real["errand"]), (kind, real[kind] | data), ("result", real["result"])]
        case "hypothesis":
            retired = [("retire", {"name": f"H{number - 1}", "reason": text})] * (number > 1)
            return [(kind, real[kind] | {"name": f"H{number}", "text": text}), *retired]
        case "session":
            fault = {"reason": "the agent exited with status 1", "by": "assay"}
            return [
                ("exit", {"ended": "crash", "summary": text}),
                ("fault", fault),
                (kind, {"number": number}),
            ]
        case "note":
            return [(kind, {"text": text, "role": "agent"})]
        case "helper":
            return [
                ("errand", real["errand"] | {"task": text}),
                (kind, {"ended": "done", "summary": text[:200]}),
            ]
    return [(kind, real[kind])]


def write_six_days(example, folder):
    """The example's two runs again, drawn out to six days with the mix above."""
    draw = random.Random(0)
    kinds = Counter()
    with Ledger(example) as source, Ledger(folder, Secrets()) as ledger, ledger.together():
        protocol = source.last("protocol")
        study = protocol.data["study"] | {"budget": {"time": SECONDS, "usd": 3000, "gpu_hours": 100}}
        study["arms"] = {name: study["arms"][name] for name in RUNS}
        ledger.add("job", {"kind": "shadow"})
        ledger.add("protocol", protocol.data | {"study": study}, source.attachments(protocol.id))
        for run in RUNS:
            own = list(source.events(where={"run": run}))
            real = {event.kind: event.data for event in reversed(own)}
            acts = MIX | {"tick": SECONDS // TICK}
            taken = sum(times * len(events_of(kind, 2, real, draw)) for kind, times in acts.items())
            acts["call"] = (EVENTS // len(RUNS) - taken) // 2
            moments = sorted(
                (SECONDS * n / times, kind, n) for kind, times in acts.items() for n in range(1, times + 1)
            )
            events = [(0, "open", real["open"])]
            events += [(t, *event) for t, kind, n in moments for event in events_of(kind, n, real, draw)]
            events += [(SECONDS, kind, real[kind]) for kind in ("end", "grade")]
            for t, kind, data in events:
                ledger.add(kind, data | {"run": run, "t": round(t, 3), "gpu_hours_used": 80 * t / SECONDS})
                kinds[kind] += 1
    return kinds


def main():
    with tempfile.TemporaryDirectory() as scratch:
        example = Path(scratch, "example")
        long = Path(scratch, "long")
        shutil.copytree(ROOT / "examples/shadow", example, ignore=shutil.ignore_patterns(".assay"))
        steps = [("run",), ("import", *(example / "reviews").iterdir()), ("form",), ("report",)]
        steps.append(("release", "--out", Path(scratch, "release")))
        seconds = sum(assay("shadow", command, example, *rest)[0] for command, *rest in steps)
        print(f"The example, from `run` to `release`: {seconds:.1f} s (target: 60)")

        long.mkdir()
        kinds = write_six_days(example, long)
        print(f"{kinds.total():,} events: {json.dumps(dict(kinds.most_common()))}")
        for command, target in (("report", " (target: 5)"), ("status", "")):
            seconds, megabytes = sorted(assay("shadow", command, long) for _ in range(3))[1]
            print(f"`{command}`, median of 3: {seconds:.2f} s{target}, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
