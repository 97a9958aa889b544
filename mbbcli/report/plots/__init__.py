"""Figures. Each module draws on a matplotlib Figure, and `canvas` turns that into a file."""
