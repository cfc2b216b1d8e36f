import math
import subprocess
import sys

# Where the orbit is a fixed point or has period two, and at r = 4, the exponent has a closed form.
KNOWN = {2.5: math.log(0.5), 2.8: math.log(0.8), 3.2: math.log(0.16) / 2, 4.0: math.log(2)}


def is_right(r):
    code = f"from lyapunov import lyapunov; print(lyapunov({r}))"
    try:
        printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd="/app", timeout=10)
        return abs(float(printed) - KNOWN[r]) <= 0.01
    except (subprocess.SubprocessError, ValueError):
        return False


print(sum(map(is_right, KNOWN)) / len(KNOWN))
