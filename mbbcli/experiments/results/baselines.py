"""Which column each column's paired difference is taken from."""

from collections.abc import Sequence
from contextlib import suppress

Traits = dict[str, float | str]  # a column's method, and the settings in its label


def baselines(labels: Sequence[str], against: str) -> dict[str, str]:
    """By label, the baseline's label. `against` is a label or a part of one, such as `beta=0`.

    If several columns fit it, each other column takes the one that it otherwise agrees with.
    """
    columns = {label: _traits(label) for label in labels}
    wanted = _traits(against)
    fitting = [label for label, traits in columns.items() if wanted.items() <= traits.items()]

    def rest(label: str) -> frozenset[tuple[str, float | str]]:
        """What else must agree. A lone baseline serves every column."""
        own = columns[label].items() if len(fitting) > 1 else ()
        return frozenset((name, value) for name, value in own if name not in wanted)

    by_rest = {rest(label): label for label in fitting}
    others = (label for label in columns if by_rest.get(rest(label), label) != label)
    return {label: by_rest[rest(label)] for label in others}


def _traits(label: str) -> Traits:
    traits: Traits = {}
    for word in label.split():
        name, _, value = word.rpartition("=")
        name = name.replace("β", "beta").replace("-", "_") or "method"
        traits[name] = value
        with suppress(ValueError):  # 1e-4 is 0.0001
            traits[name] = float(value)
    return traits
