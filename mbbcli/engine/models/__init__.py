"""Classifiers: class scores with their pullbacks."""
