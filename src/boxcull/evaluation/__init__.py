"""Measuring detections against labels, and choosing thresholds by that measure."""
