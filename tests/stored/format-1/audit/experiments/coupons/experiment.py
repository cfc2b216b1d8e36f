import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

values, trials, draws = 5 if control else 10, 1000, 0
for _ in range(trials):
    seen = set()
    while len(seen) < values:
        seen.add(random.randrange(values))
        draws += 1
print("draws:", draws / trials)
