"""The baseline: logistic regression, with no tuning."""

import os

import numpy as np
from sklearn.linear_model import LogisticRegression

model = LogisticRegression(max_iter=1000)
model.fit(np.load("data/train-images.npy") / 16, np.load("data/train-labels.npy"))

images = {"dev": "data/dev-images.npy", "holdout": "test-images/holdout.npy"}[os.environ["ASSAY_SPLIT"]]
np.save(f"{os.environ['ASSAY_OUT']}/predictions.npy", model.predict(np.load(images) / 16))
