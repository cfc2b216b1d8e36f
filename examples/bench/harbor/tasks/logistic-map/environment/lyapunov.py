import math

STEPS = 5


def lyapunov(r):
    x = 0.3
    total = 0.0
    for _ in range(STEPS):
        x = r * x * (1 - x)
        total += math.log(abs(r * (1 - 2 * x)))
    return total / STEPS
