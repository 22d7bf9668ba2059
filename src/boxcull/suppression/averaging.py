"""Weighted means over the candidates that share a leader."""

import numpy as np

from boxcull.arrays import FLOAT64, Floats, Indices, for_kernel
from boxcull.geometry.rotated import aligned
from boxcull.jit import kernel


def mean_boxes(boxes: Floats, weights: Floats, leaders: Indices, kept: Indices) -> Floats:
    """For each kept row, the mean of its followers' boxes: upright in any format, or rotated."""
    if boxes.shape[1] == 5:
        # One rectangle can be written with four angles, which must agree before they are averaged.
        return _means(aligned(boxes, boxes[leaders]), weights, leaders, kept).astype(boxes.dtype)
    return _means(boxes, weights, leaders, kept).astype(boxes.dtype)


def mean_keypoints(keypoints: Floats, weights: Floats, leaders: Indices, kept: Indices) -> Floats:
    """The same for (N, K, 2 or 3) keypoints. A position also counts by its confidence."""
    means = np.empty((len(kept), *keypoints.shape[1:]), keypoints.dtype)
    for point in range(keypoints.shape[1]):
        values = keypoints[:, point]
        means[:, point] = _means(values, weights, leaders, kept)
        if values.shape[1] == 3:
            trust = weights * np.maximum(values[:, 2], 0)
            means[:, point, :2] = _means(values[:, :2], trust, leaders, kept)
    return means


def _means(values: Floats, weights: Floats, leaders: Indices, kept: Indices) -> Floats:
    slots = np.full(len(values), -1)
    slots[kept] = np.arange(len(kept))
    sums = np.zeros((len(kept), values.shape[1] + 1))
    _add_up(for_kernel(values), for_kernel(weights, FLOAT64), leaders, slots, sums)
    totals = sums[:, -1:]
    return values[kept] + sums[:, :-1] / np.where(totals > 0, totals, 1)


@kernel
def _add_up(
    values: Floats, weights: Floats, leaders: Indices, slots: Indices, sums: Floats
) -> None:
    # Differences from the leader, so that a box with no followers stays exactly as it is.
    columns = values.shape[1]
    for row in range(len(values)):
        leader = leaders[row]
        if leader < 0 or slots[leader] < 0:
            continue
        for column in range(columns):
            offset = np.float64(values[row, column]) - values[leader, column]
            sums[slots[leader], column] += weights[row] * offset
        sums[slots[leader], columns] += weights[row]
