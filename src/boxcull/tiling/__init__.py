"""Detecting in images that are too large for one pass."""
