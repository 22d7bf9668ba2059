"""Merging and weighted box fusion, a box at a time."""

import numpy as np

from tests.reference.decay import felt, floors_of
from tests.reference.greedy import greedy_nms
from tests.reference.overlap import overlap_with


def suppressed_by(boxes, scores, threshold, class_ids=None, overlap="iou", score_threshold=None):
    leaders = np.full(len(boxes), -1)
    passed = scores > floors_of(scores, score_threshold)
    for row in greedy_nms(boxes, scores, threshold, class_ids, overlap, score_threshold):
        leaders[row] = row
        free = np.flatnonzero(passed & (leaders < 0))
        leaders[free[felt(boxes, row, free, threshold, class_ids, overlap) > 0]] = row
    return leaders


def mean_box(boxes, weights, members):
    """Members without any weight leave the first of them as it is."""
    if not weights[members].any():
        return boxes[members[0]]
    return np.average(boxes[members].astype(float), axis=0, weights=weights[members].astype(float))


def merge_nms(boxes, scores, threshold, **options):
    kept = greedy_nms(boxes, scores, threshold, **options)
    leaders = suppressed_by(boxes, scores, threshold, **options)
    clusters = [[row, *(set(np.flatnonzero(leaders == row)) - {row})] for row in kept]
    return kept, np.reshape([mean_box(boxes, scores, rows) for rows in clusters], (-1, 4))


def fuse(boxes, scores, class_ids, models, weights, thresholds, overlap="iou"):
    """Boxes, scores and class ids, best first. `models` and `thresholds` go by row."""
    masses = scores * weights[models]
    clusters, fused, ids = [], np.zeros((len(boxes), 4)), np.zeros_like(class_ids)
    for row in np.argsort(-masses, kind="stable"):
        count = len(clusters)
        overlaps = overlap_with(boxes[row].astype(float), fused[:count], overlap)
        overlaps[ids[:count] != class_ids[row]] = 0
        home = overlaps.argmax() if overlaps.max(initial=0) > thresholds[row] else count
        if home == count:
            clusters.append([])
        clusters[home].append(row)
        fused[home], ids[home] = mean_box(boxes, masses, clusters[home]), class_ids[row]
    totals = np.zeros(len(clusters), scores.dtype)
    for index, members in enumerate(clusters):
        best = {models[row]: masses[row] for row in reversed(members)}
        totals[index] = sum(best[model] for model in sorted(best)) / weights.sum()
    order = np.lexsort(([members[0] for members in clusters], -totals))
    return fused[order], totals[order], ids[order]
