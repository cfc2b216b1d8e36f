import csv
import os
import random
from collections import Counter

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

items = range(20_000)
drawn = Counter(random.choices(items, k=len(items) // 2 if control else len(items)))
with open(os.environ["ASSAY_ROWS"], "w") as file:
    rows = csv.writer(file)
    rows.writerow(["times"])
    rows.writerows([drawn[item]] for item in items)
