import csv
import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

days = range(100 if control else 365)
with open(os.environ["ASSAY_ROWS"], "w") as file:
    rows = csv.writer(file)
    rows.writerow(["distinct"])
    for _ in range(5000):
        rows.writerow([len(set(random.choices(days, k=23)))])
