"""Overlap measures, as the papers write them, in the precision of the boxes."""

import numpy as np

OVERLAPS = ("iou", "giou", "diou", "ciou", "ios")


def share(part, whole):
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


def overlap_with(box, others, overlap="iou"):
    """One xyxy box against each of (N, 4) others."""
    a, b = np.broadcast_arrays(box, others)
    size_a, size_b = a[:, 2:] - a[:, :2], b[:, 2:] - b[:, :2]
    area_a, area_b = size_a.prod(axis=1), size_b.prod(axis=1)
    inner = np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
    shared = np.maximum(inner, 0).prod(axis=1)
    if overlap == "ios":
        return share(shared, np.minimum(area_a, area_b))
    union = area_a + area_b - shared
    iou = share(shared, union)
    if overlap == "iou":
        return iou
    hull = np.maximum(a[:, 2:], b[:, 2:]) - np.minimum(a[:, :2], b[:, :2])
    if overlap == "giou":
        return iou - share(np.maximum(hull.prod(axis=1) - union, 0), hull.prod(axis=1))
    between_centres = ((a[:, :2] - b[:, :2]) + (a[:, 2:] - b[:, 2:])) / 2
    diou = iou - share((between_centres**2).sum(axis=1), (hull**2).sum(axis=1))
    if overlap == "diou":
        return diou
    gap = (aspect(size_a) - aspect(size_b)) ** 2
    return diou - share(gap, (1 - iou) + gap) * gap


def aspect(sizes):
    return (np.arctan2(*sizes.astype(np.float64).T) / (np.pi / 2)).astype(sizes.dtype)


def overlap_matrix(a, b, overlap="iou"):
    return np.array([overlap_with(box, b, overlap) for box in a], a.dtype).reshape(len(a), len(b))
