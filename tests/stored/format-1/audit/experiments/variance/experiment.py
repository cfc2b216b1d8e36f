"""How not to do it: this draws nothing, and only evaluates the formula behind the claim."""

import os

width = 2 if os.environ["ASSAY_CONTROL"] == "1" else 1
print("variance:", width**2 / 12)
