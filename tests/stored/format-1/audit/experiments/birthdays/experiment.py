import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

days = range(100 if control else 365)
clashes = [len(set(random.choices(days, k=23))) < 23 for _ in range(5000)]
print("share:", sum(clashes) / len(clashes))
