"""The textbook greedy loop."""

import numpy as np

from tests.reference.overlap import overlap_with


def greedy_nms(
    boxes,
    scores,
    threshold,
    class_ids=None,
    overlap="iou",
    score_threshold=None,
    max_detections=None,
):
    """The kept rows as a list, best first. The threshold is one number, or one for each row."""
    thresholds = np.broadcast_to(threshold, len(boxes)).astype(boxes.dtype)
    waiting = np.argsort(-scores, kind="stable")
    if score_threshold is not None:
        waiting = waiting[scores[waiting] > scores.dtype.type(score_threshold)]
    kept = []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(int(best))
        beaten = overlap_with(boxes[best], boxes[waiting], overlap) > thresholds[best]
        if class_ids is not None:
            beaten &= class_ids[waiting] == class_ids[best]
        waiting = waiting[~beaten]
    return kept[:max_detections]
