import csv
import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

shuffled = 25 if control else 50
with open(os.environ["ASSAY_ROWS"], "w") as file:
    rows = csv.writer(file)
    rows.writerow(["fixed"])
    for _ in range(1000):
        order = [*random.sample(range(shuffled), shuffled), *range(shuffled, 50)]
        rows.writerow([sum(place == item for place, item in enumerate(order))])
