"""A trained model as a rule that classifies rows."""

from mbbcli.engine.embedding import Embedding
from mbbcli.engine.models.base import Model
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, normalised
from mbbcli.engine.parts import Part
from mbbcli.engine.training.calibration import Calibration


class Trained(Part):
    """A model with all that it needs to give posteriors at rows."""

    embedding: Embedding
    model: Model
    calibration: Calibration
    costs: Floats  # the model's scores follow the posteriors times these

    def __call__(self, x: Floats) -> Floats:
        return normalised(self.calibration(self.scores(x)) / self.costs)

    @property
    def size(self) -> int:
        """The count of learned numbers."""
        directions = self.embedding.directions
        return self.model.size + (0 if directions is None else directions.size)

    def prototypes(self) -> tuple[Floats, Ints] | None:
        """Plain prototypes as points among the standardised features, and their classes."""
        points, directions = self.model.as_points(), self.embedding.directions
        if points is None or directions is None:
            return points
        return points[0] @ directions.T, points[1]

    def scores(self, x: Floats) -> Floats:
        return in_blocks(lambda block: self.model.scores(self.embedding(block)), x, 256)
