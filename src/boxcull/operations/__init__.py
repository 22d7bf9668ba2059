"""Detections in: suppressing, fusing and comparing them."""
