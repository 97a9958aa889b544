"""The mathematics, in NumPy alone: no files, no printing."""
