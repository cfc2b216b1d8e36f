import json
import os
import random

random.seed(os.environ["ASSAY_SEED"])
control = os.environ["ASSAY_CONTROL"] == "1"

spare = 5 if control else 0


def wait():
    stream = random.choices(range(10), k=500)
    first_seen = sorted(stream.index(value) for value in range(10))
    return first_seen[-1 - spare] + 1


with open(os.environ["ASSAY_ROWS"], "w") as out:
    out.writelines(json.dumps({"wait": wait()}) + "\n" for _ in range(1000))
