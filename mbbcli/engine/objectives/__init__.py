"""What training minimises, by name."""

from mbbcli.engine.objectives.base import Objective
from mbbcli.engine.objectives.labels import CrossEntropy, Mce, SquaredError
from mbbcli.engine.objectives.mbb import Mbb

__all__ = ["OBJECTIVES", "Objective"]

OBJECTIVES: dict[str, type[Objective]] = {
    "mbb": Mbb,
    "mce": Mce,
    "squared-error": SquaredError,
    "cross-entropy": CrossEntropy,
}
