"""Telling the numbers that set how a version is measured from those that make the version.

A smaller validation set or a looser check moves the score with no gain behind it, so the tuner leaves these
alone. One rule decides, over the words of a number's name and of the names around it. Some words always apply to
measuring. Others have a second sense, and count only where the rest of the name is a plain amount: `n_splits`
and `repeats` count, and `min_samples_split` and `action_repeat` do not.

- A word of measuring: val, test, eval, holdout, cv, bench, timed, check, metrics. Left alone:
  `batch_size_eval`, `holdout_frac`. Still tuned: `test_time_augment`, `gradient_clip_val`, `value_loss_coef`.
- Split, fold, repeat, run, trial or time budget, with only an amount beside it. Left alone: `n_splits`,
  `REPEATS`, `TIME_BUDGET`. Still tuned: `min_samples_split`, `action_repeat`.
- An amount of data. Left alone: `train_frac`, `dataset_size`, `data.n_samples`. Still tuned:
  `train_batch_size`, `data.num_workers`.
- A tolerance. Left alone: `atol`, `TOLERANCE`. Still tuned: `solver.tol`, `Lasso(tol=1e-4)`.
- A table, dict, call or variable with such a name holds it. Left alone: `[eval] n`, `timeit(number=5)`,
  `val_set = make(noise=0.1)`. Still tuned: `lr`, `dropout` and the like; a model built inside the call.
- A function, class or file with such a name holds it, and it is a plain amount. Left alone: `N` in
  `bench.py`. Still tuned: `block_size` there.

A Python constant that is only passed as one of these, and a YAML anchor that one of them refers to, are left
alone too. Names cannot show everything: a `block_size` that also cuts up the validation text changes the
yardstick. Freeze such a setting, or keep it in a file that is not in `edit`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath

from assay.loop.tuner.names import vocabulary, words

_MEASURING = vocabulary(
    "test tests testing eval evals evaluate evaluation evaluations evaluator val valid validate validation "
    "holdout heldout held cv kfold bench benchmark benchmarks timing timed timeit measure measurement "
    "measurements check checks checker verify verification assert correctness scorer grader metrics"
)
_MEASURING_IF_PLAIN = vocabulary(
    "dev split splits fold folds repeat repeats rep reps repetitions runs trials loops metric scoring "
    "accuracy timeout deadline tolerances"
)
_DATA = vocabulary("train training data dataset datasets problem workload instances")
_TOLERANCE = vocabulary("tol tolerance atol rtol")
_ITEMS = vocabulary("samples examples rows items records points cases")
_SIZES = _ITEMS | vocabulary(
    "n num nb number of count total size sizes frac fraction ratio ratios pct percent percentage portion "
    "proportion share sample subsample subset set"
)
_AMOUNTS = _SIZES | vocabulary(
    "k p max limit len length lengths per batches iters iterations episodes rounds seconds secs s ms minutes "
    "warmup inner outer abs rel absolute relative default"
)
# What only a method has. It is tuned even inside a function or a table that measures.
_METHOD = vocabulary(
    "lr learning decay momentum dropout coef clip init hidden layers depth estimators neighbors "
    "regularization solver solve optim optimizer"
)
_SCORES = vocabulary("loss losses acc accuracy score scores error bpb ppl auc result results")
_GLUED = re.compile(r"(?:n|num)?(val|valid|test|eval|dev|train|folds?|splits?|runs|reps)(set|size|frac)?")
_TEST_TIME = re.compile(r"\btest time\b(?! (?:limit|budget|out)\b)")


def changes_yardstick(name: str, near: Sequence[str] = (), far: Sequence[str] = ()) -> bool:
    """Whether a number of this name is part of the measuring.

    `near` names the tables and the call that hold it, a call with `()` after it. `far` names the functions,
    classes and files around it: these may build the model too, so only plain amounts count there.
    """
    *tables, own = re.sub(r"\[\d+\]|\.\d+\b", "", name).split(".")
    near = [*near, *tables]
    said = _words(own)
    if _is_tolerance(said):
        is_solvers = any(_words(each) & _METHOD for each in near)
        is_argument = "tol" in said and any(each.endswith("()") for each in near)
        if not is_solvers and not is_argument:
            return True
    if _measures(own) or _sizes_data(said, near):
        return True
    if said & _METHOD or _TEST_TIME.search(" ".join(words(own))):
        return False
    if any(map(holds_measuring, near)):
        return True
    is_amount = bool(said) and said <= _AMOUNTS - {"k", "p", "warmup"}
    return is_amount and any(map(holds_measuring, far))


@lru_cache(maxsize=4096)
def holds_measuring(name: str) -> bool:
    """Of a table, call, function or file. `train_and_evaluate` holds the method as well."""
    said = _words(name)
    if said & {"train", "fit"} and not said & {"split", "splits"}:
        return False
    return _measures(name) or _is_tolerance(said)


def places_of(file: str) -> tuple[str, ...]:
    """The folders and the stem of a file, as names that are far around its numbers."""
    return PurePath(file).with_suffix("").parts


def names_score(name: str) -> bool:
    """`val_loss = fit(...)` says nothing of the call's arguments, as `val_data = make(...)` does."""
    return bool(_words(name) & _SCORES)


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    """With `ntest` and `valset` taken apart, and without `test time`, which names a kind of method."""
    found = set()
    for word in _TEST_TIME.sub("", " ".join(words(name))).split():
        glued = _GLUED.fullmatch(word)
        if glued and word != glued[1]:
            found |= {glued[1], glued[2] or "n"}
        else:
            found.add(word)
    return frozenset(found)


def _measures(name: str) -> bool:
    said = _words(name)
    if "val" in said and _means_value(name):
        said -= {"val"}
    if said & _MEASURING:
        return True
    if "time" in said and said & {"budget", "limit", "max"} and said <= _AMOUNTS | {"time", "budget"} | _DATA:
        return True
    return bool(said & _MEASURING_IF_PLAIN) and said <= _MEASURING_IF_PLAIN | _AMOUNTS | _DATA


def _means_value(name: str) -> bool:
    """As in `clip_val`, `max_val` and `val_coef`."""
    said = _words(name)
    if said & _METHOD:
        return True
    is_sized = said & (_AMOUNTS | _DATA) - {"max", "abs", "default"}
    return words(name)[-1] == "val" and not is_sized and bool(said - {"val", "x", "y", "ds", "dl", "cross"})


def _is_tolerance(said: frozenset[str]) -> bool:
    return bool(said & _TOLERANCE) and said <= _TOLERANCE | _AMOUNTS | {"error", "err"}


def _sizes_data(said: frozenset[str], near: Sequence[str]) -> bool:
    """How much data there is, or how much of it is for training: the rest is what the score is taken on."""
    if not said & _SIZES or not said <= _SIZES | _DATA:
        return False
    around = _words(near[-1]) if near else frozenset()
    is_made = said & _ITEMS and around & {"make", "generate", "load"}
    return bool(said & _DATA or around & _DATA - {"train", "training"} or is_made)
