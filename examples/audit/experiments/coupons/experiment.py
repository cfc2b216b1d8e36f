import csv
import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

values = 5 if control else 10
with open(os.environ["ASSAY_ROWS"], "w") as file:
    rows = csv.writer(file)
    rows.writerow(["draws"])
    for _ in range(1000):
        seen = set()
        draws = 0
        while len(seen) < values:
            seen.add(random.randrange(values))
            draws += 1
        rows.writerow([draws])
