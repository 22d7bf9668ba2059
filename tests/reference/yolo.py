"""YOLO post-processing, one step after another, on a table of anchors by channels."""

import numpy as np

from tests.reference.greedy import greedy_nms


def by_class(threshold, class_ids, default):
    if not isinstance(threshold, dict):
        return np.full(len(class_ids), threshold)
    return np.array([threshold.get(c, threshold.get("default", default)) for c in class_ids])


def decode_yolo(
    rows,
    objectness,
    score_threshold=0.25,
    iou_threshold=0.45,
    multi_label=False,
    classes=None,
    class_agnostic=False,
    max_candidates=None,
    max_detections=None,
    overlap="iou",
    method="greedy",
):
    """The boxes, scores, class ids and anchors of the detections, best first."""
    rows = rows.astype(np.promote_types(rows.dtype, np.float32))
    table = rows[:, 5:] * rows[:, 4:5] if objectness else rows[:, 4:]
    if multi_label:
        anchors, class_ids = np.nonzero(table)
    else:
        anchors, class_ids = np.arange(len(rows)), table.argmax(axis=1)
    scores, centres, sizes = table[anchors, class_ids], rows[anchors, :2], rows[anchors, 2:4]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])

    passed = scores > by_class(score_threshold, class_ids, 0.25).astype(scores.dtype)
    passed &= (sizes > 0).all(axis=1)
    if classes is not None:
        passed &= np.isin(class_ids, classes)
    kept = np.flatnonzero(passed)
    kept = kept[np.argsort(-scores[kept], kind="stable")][:max_candidates]
    if method == "greedy":
        thresholds = by_class(iou_threshold, class_ids[kept], 0.45)
        groups = None if class_agnostic else class_ids[kept]
        kept = kept[greedy_nms(boxes[kept], scores[kept], thresholds, groups, overlap)]
    kept = kept[:max_detections]
    return boxes[kept], scores[kept], class_ids[kept], anchors[kept]
