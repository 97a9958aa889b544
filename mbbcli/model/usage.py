"""Which columns of the table a rule's features come from."""

from typing import Any

import numpy as np

from mbbcli.engine.embedding import Lookup, ShortTails
from mbbcli.engine.features import Curves, Shares
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.engine.posteriors.estimate import Posteriors, Priors
from mbbcli.engine.training.trained import Trained


def source_columns(block: Any) -> Ints:
    """The column of each feature of a block."""
    match block:
        case Curves():
            return np.concatenate([block.columns[: block.plain], block.columns[block.sources]])
        case ShortTails():
            return block.scores.columns
        case Lookup():
            return np.full(block.vectors.shape[1], block.column)
        case Shares():
            return block.column
    columns: Ints = block.columns
    return columns


def feature_columns(rule: Posteriors, columns: int) -> Ints:
    """The same for a rule. A plug-in's features are the columns themselves."""
    if isinstance(rule, Trained):
        return np.concatenate([source_columns(b) for b in rule.embedding.blocks], dtype=np.intp)
    return np.arange(0 if isinstance(rule, Priors) else columns)
