"""Splits scikit-learn's digits into training, development and holdout data."""

from pathlib import Path

import numpy as np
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
