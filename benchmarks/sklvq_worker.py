# /// script
# requires-python = ">=3.9,<3.12"
# dependencies = ["sklvq==0.1.2", "numpy==1.23.5", "scipy==1.10.1", "scikit-learn==1.5.2"]
# ///
"""Fit one sklvq model on a saved split. sklvq needs old libraries, hence its own environment."""

import json
import sys
import warnings
from time import perf_counter

import numpy as np
from sklvq import GLVQ, GMLVQ

name, path = sys.argv[1:]
split = np.load(path)
model = GMLVQ if name.startswith("gmlvq") else GLVQ
lbfgs = {"solver_type": "lbfgs", "solver_params": {"options": {"maxiter": 30}}}
solver = lbfgs if name.endswith("lbfgs") else {}
estimator = model(prototype_n_per_class=4, random_state=int(split["seed"]), **solver)
x, y = split["x"].astype(float), split["y"]

warnings.simplefilter("ignore")
began = perf_counter()
estimator.fit(x, y)
seconds = perf_counter() - began
error = np.mean(estimator.predict(split["test_x"].astype(float)) != split["test_y"])
print(json.dumps([error, seconds]))
