"""Period doubling and chaos in the logistic map, x -> r x (1 - x). Usage: logistic.py FOLDER [SEED]"""

import json
import math
import random
import sys
from pathlib import Path


def superstable(period, r):
    """The r near this one at which one half returns to itself after `period` steps, by Newton's method."""
    for _ in range(20):
        x, slope = 0.5, 0.0
        for _ in range(period):
            x, slope = r * x * (1 - x), x * (1 - x) + r * (1 - 2 * x) * slope
        r -= (x - 0.5) / slope
    return r


def lyapunov(r, x, steps=100_000):
    total = 0.0
    for step in range(-1000, steps):
        x = r * x * (1 - x)
        total += math.log(abs(r * (1 - 2 * x))) if step >= 0 else 0
    return total / steps


folder, seed = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
cascade, ratios = [2.0, 1 + math.sqrt(5)], [4.0]
for n in range(2, 11):
    gap = cascade[-1] - cascade[-2]
    cascade.append(superstable(2**n, cascade[-1] + gap / ratios[-1]))
    ratios.append(gap / (cascade[-1] - cascade[-2]))
results = {
    "delta": round(ratios[-1], 4),
    "onset": round(cascade[-1] + (cascade[-1] - cascade[-2]) / (ratios[-1] - 1), 6),
    "lyapunov": round(lyapunov(3.9, random.Random(seed).random()), 5),
}
print(results)
(folder / "results.json").write_text(json.dumps(results) + "\n")
points = " ".join(f"{20 * n},{1000 * (4.78 - ratio):.0f}" for n, ratio in enumerate(ratios[1:], 1))
(folder / "fig1.svg").write_text(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 140"><text x="10" y="20">Gap ratios</text>'
    f'<polyline points="{points}" fill="none" stroke="black"/></svg>\n'
)
