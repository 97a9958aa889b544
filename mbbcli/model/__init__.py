"""A saved model: its encoding, the error to expect, and its file."""
