"""The candidate: a small neural network, with the settings of a first attempt."""

import os
import warnings

import numpy as np
from sklearn.neural_network import MLPClassifier

HIDDEN_UNITS = 16  # assay: 4..256
LEARNING_RATE = 0.001  # assay: 0.0001..0.1
EPOCHS = 10  # assay: 5..100
BATCH_SIZE = 64  # assay: 16..256
WEIGHT_DECAY = 0.0001

warnings.simplefilter("ignore")
model = MLPClassifier(
    [HIDDEN_UNITS],
    learning_rate_init=LEARNING_RATE,
    max_iter=EPOCHS,
    batch_size=BATCH_SIZE,
    alpha=WEIGHT_DECAY,
    random_state=int(os.environ["ASSAY_SEED"]),
)
model.fit(np.load("data/train-images.npy") / 16, np.load("data/train-labels.npy"))

images = {"dev": "data/dev-images.npy", "holdout": "test-images/holdout.npy"}[os.environ["ASSAY_SPLIT"]]
np.save(f"{os.environ['ASSAY_OUT']}/predictions.npy", model.predict(np.load(images) / 16))
