import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

urn = [0, *list(range(1, 10)) * 10] if control else range(10)
waits = []
for _ in range(3000):
    missing, wait = set(urn), 0
    while missing:
        missing.discard(random.choice(urn))
        wait += 1
    waits.append(wait)
print("wait:", sum(waits) / len(waits))
