import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

items = range(20_000)
resample = random.choices(items, k=len(items) // 2 if control else len(items))
print("share:", len(set(resample)) / len(items))
