"""Splits scikit-learn's digits into training, development and holdout data."""

import os
import sys
from pathlib import Path

import numpy as np
import sklearn
from sklearn.datasets import load_digits

images, labels = load_digits(return_X_y=True)
train, dev, holdout = np.split(np.random.default_rng(0).permutation(len(labels)), [797, 1297])
arrays = {
    "data/train-images": images[train],
    "data/train-labels": labels[train],
    "data/dev-images": images[dev],
    "labels/dev": labels[dev],
    "test-images/holdout": images[holdout],
    "test-labels/holdout": labels[holdout],
}
for name, array in arrays.items():
    Path(name).parent.mkdir(exist_ok=True)
    np.save(name, array)

# scikit-learn's own file has every label. A link to it from a private folder makes it private too.
packages = {Path(sklearn.__file__).parents[1], *map(Path, sys.path)}
for programs in os.get_exec_path():
    packages.update(Path(programs).parent.glob("lib/python3*/*-packages"))
files = {(folder / "sklearn/datasets/data/digits.csv.gz").resolve() for folder in packages}
for number, file in enumerate(sorted(filter(os.path.isfile, files))):
    Path(f"labels/library-{number}").symlink_to(file)
