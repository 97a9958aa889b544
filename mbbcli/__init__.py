"""Maximum Bayes Boundary-ness training."""

__version__ = "0.3.0"
