import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

urn, spare = range(10), 5 if control else 0
waits = []
for _ in range(1000):
    missing, wait = set(urn), 0
    while len(missing) > spare:
        missing.discard(random.choice(urn))
        wait += 1
    waits.append(wait)
print("wait:", sum(waits) / len(waits))
