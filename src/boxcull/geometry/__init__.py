"""Boxes, their overlap, and the mapping between an image and a model's input. Arrays only."""
