"""The uncertainty of a counted error."""

from math import sqrt
from statistics import NormalDist

SURE = 2  # standard errors, from which a difference is taken for real


def wilson_interval(errors: float, rows: float, level: float = 0.95) -> tuple[float, float]:
    """Wilson's score interval for the share `errors / rows`."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (errors + z**2 / 2) / (rows + z**2)
    half_width = z * sqrt(errors * (rows - errors) / rows + z**2 / 4) / (rows + z**2)
    share = errors / rows
    return min(share, max(0.0, centre - half_width)), max(share, min(1.0, centre + half_width))
