"""Arrays, distances and intervals. Nothing here knows of classes."""
