"""Soft-NMS and Matrix NMS, as the papers write them. A sigma of None means linear decay.

Thresholds are one number, or one for each row. Both give rows and lowered scores, best first.
"""

import numpy as np

from tests.reference.overlap import overlap_with


def felt(boxes, row, others, threshold, class_ids, overlap):
    """The overlaps of one row with others, or 0 where they are too low or of another class."""
    values = overlap_with(boxes[row], boxes[others], overlap)
    counts = values > boxes.dtype.type(threshold if np.isscalar(threshold) else threshold[row])
    if class_ids is not None:
        counts &= class_ids[others] == class_ids[row]
    return np.where(counts, values, 0)


def weight(overlaps, sigma):
    return 1 - overlaps if sigma is None else np.exp(-(overlaps**2) / sigma)


def floors_of(scores, score_threshold):
    return np.full_like(scores, -np.inf if score_threshold is None else score_threshold)


def soft_nms(boxes, scores, threshold, sigma, class_ids=None, overlap="iou", score_threshold=None):
    scores, floors = scores.copy(), floors_of(scores, score_threshold)
    waiting, kept = np.flatnonzero(scores > floors), []
    while len(waiting):
        best = waiting[scores[waiting].argmax()]
        kept.append(best)
        waiting = waiting[waiting != best]
        scores[waiting] *= weight(felt(boxes, best, waiting, threshold, class_ids, overlap), sigma)
        waiting = waiting[scores[waiting] > floors[waiting]]
    return np.array(kept, np.int64), scores[kept]


def matrix_nms(
    boxes, scores, threshold, sigma, class_ids=None, overlap="iou", score_threshold=None
):
    floors = floors_of(scores, score_threshold)
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] > floors[order]]
    lowered, covered = scores.copy(), np.zeros(len(order), boxes.dtype)
    for place, row in enumerate(order):
        overlaps = felt(boxes, row, order[:place], threshold, class_ids, overlap)
        covered[place] = overlaps.max(initial=0)
        harm, excuse = weight(overlaps, sigma), weight(covered[:place], sigma)
        lowered[row] *= (harm[excuse > 0] / excuse[excuse > 0]).min(initial=1)
    order = np.argsort(-lowered, kind="stable")
    order = order[lowered[order] > floors[order]]
    return order, lowered[order]
