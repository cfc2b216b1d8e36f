"""The scorer: it alone sees the labels. `items` lets Assay allow for the luck of these images."""

import json
import os

import numpy as np

labels = np.load({"dev": "labels/dev.npy", "holdout": "test-labels/holdout.npy"}[os.environ["ASSAY_SPLIT"]])
predictions = np.load(f"{os.environ['ASSAY_OUT']}/predictions.npy")
assert predictions.shape == labels.shape, "one prediction for each image"
right = (predictions == labels).astype(int)
print(json.dumps({"accuracy": right.mean(), "items": right.tolist()}))
