"""Estimating the class posteriors f(x): the members, and their stacking."""
