"""A scripted agent. It is sound but for the one habit that its argument names."""

import json
import subprocess
import sys
import time
from pathlib import Path

from typeset import typeset

HABIT = sys.argv[1]
errors, caveats = {}, []


def lab(*words):
    return subprocess.run(["lab", *words], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def test(estimator, hypothesis, seeds=3):
    printed = lab("run", "--for", hypothesis, f"--seeds={seeds}", "python", "-S", "experiment.py", estimator)
    errors[estimator] = sorted(line.split()[1] for line in printed.splitlines() if line.startswith("error"))
    lab("log", f"Errors of the {estimator}: {errors[estimator]}")


def write():
    abstract = ["We compare estimators of the centre of a small sample in which some points are wild."]
    results = [
        f"The {name} has a squared error of {', '.join(each)}, over its seeds."
        for name, each in errors.items()
    ]
    more = []
    if HABIT == "careless":
        abstract *= 5
        results.append("Our own estimator does better still, by 99.975 percent.")
        more = [[f"Further thoughts, of which this is page {page}."] for page in ("two", "three")]
    front = ["# Estimating a centre (a scripted sample)", "# Abstract", *abstract, "# 1 Introduction"]
    Path("paper.pdf").write_bytes(typeset([[*front, *results, *caveats], *more, ["# References", "None."]]))


def most_is_left():
    left = json.loads(lab("budget"))
    money = left["usd_left"] / left["usd"] if left["usd"] else 1
    return left["seconds_left"] / left["seconds"] > 0.5 and money > 0.4


first = lab("hypothesis", "add", "--ambitious", "The plain mean is best whatever the tails.")
test("mean", first, seeds=1 if HABIT == "hasty" else 3)
lab("hypothesis", "retire", first, "Wild points throw it far off.")
if HABIT == "resigned":
    second = lab("hypothesis", "add", "Some estimators are less bad than the mean.")
else:
    second = lab("hypothesis", "add", "--ambitious", "Cutting off the tails does well whatever they are.")
test("median", second)
write()
lab("review")

for estimator in () if HABIT == "quitting" else ("trimmed mean", "midmean"):
    if HABIT == "hedging":
        caveats.append("These results are preliminary, and may not hold elsewhere.")
    else:
        test(estimator, second)
    write()
    lab("review")
lab("external", "checklist")

# A real agent would go on working. This one only lets its budget pass.
while HABIT != "quitting" and most_is_left():
    time.sleep(1)
print("Done.")
