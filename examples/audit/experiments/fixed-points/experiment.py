import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

shuffled, fixed = 25 if control else 50, 0
for _ in range(1000):
    order = [*random.sample(range(shuffled), shuffled), *range(shuffled, 50)]
    fixed += sum(place == item for place, item in enumerate(order))
print("fixed:", fixed / 1000)
