"""The classes that an objective of your own derives from, and those that it meets.

Name yours as `--objective module:name`. The manual's page on extending has worked examples.
"""

from mbbcli.engine.models.base import Gradient, Model, Pass
from mbbcli.engine.training.mbb import Mbb
from mbbcli.engine.training.objective import Batch, Examples, Objective, Schedule
from mbbcli.engine.training.supervised import Supervised

__all__ = [
    "Batch",
    "Examples",
    "Gradient",
    "Mbb",
    "Model",
    "Objective",
    "Pass",
    "Schedule",
    "Supervised",
]
