"""What a name says about the number that it holds."""

import re
from functools import lru_cache


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


PROBABILITY = vocabulary(
    "dropout drop pdrop prob probability frac fraction subsample colsample quantile smoothing"
)
BELOW_ONE = vocabulary("momentum ratio p discount rho ema")
NEAR_ONE = vocabulary("beta betas gamma decay lam lambda")
POSITIVE = vocabulary(
    "lr eta rate decay wd eps epsilon tol tolerance std stddev sigma variance temperature temp tau "
    "reg regularization regularisation penalty ridge clip bandwidth radius noise stepsize step warmup"
)
SIZE = vocabulary(
    "batch bs size dim dims hidden width embd embed channels units heads block chunk tile buffer"
)
_COUNT = vocabulary(
    "depth layers epochs steps iter iters iterations estimators neighbors window patience alpha"
)
_TUNED = PROBABILITY | BELOW_ONE | NEAR_ONE | POSITIVE | SIZE | _COUNT

_LABELS = vocabulary(
    "version versions major minor revision schema index idx indices id ids port axis axes rank device gpu "
    "cuda verbose verbosity debug indent digits decimals ndigits dpi figsize fontsize status code errno "
    "year pi ndim shape ddof stacklevel maxsplit classes flops"
)
_REPORTING = vocabulary("log logging print save checkpoint")
_TALLIES = vocabulary(
    "total count counter sum best correct seen step epoch i j k n t loss score elapsed start"
)
_SEED = re.compile(
    r"seed|random_?state|(?<![a-z])(?:p?rngs?|srand(?:om|48)?|mt19937|pcg64|philox|sfc64)(?![a-z])"
    r"|prngkey|random_key"
)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`optim.adamBetas[1]` gives (adam, betas): the words of the last part that has any."""
    for part in reversed(name.split(".")):
        found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", part)
        if found:
            return tuple(word.lower() for word in found)
    return ()


def has(name: str, wanted: frozenset[str]) -> bool:
    return not wanted.isdisjoint(words(name))


def is_seed(name: str) -> bool:
    return name == "Random" or bool(_SEED.search(re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()))


def is_tuned(name: str) -> bool:
    """A name that researchers give to what they tune."""
    return has(name, _TUNED)


def is_bookkeeping(name: str, value: float) -> bool:
    """A label, an index, a tally at zero, or -1 for "all": changing it is no experiment."""
    said = words(name)
    return (
        not _LABELS.isdisjoint(said[-1:])
        or (isinstance(value, int) and not _REPORTING.isdisjoint(said[:-1]))
        or (value == 0 and has(name, _TALLIES))
        or (value == -1 and isinstance(value, int))
    )
