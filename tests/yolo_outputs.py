"""Made-up outputs of YOLO heads, and their comparison with the reference."""

import numpy as np

from tests.reference.yolo import decode_yolo


def random_rows(anchors, classes, objectness=False, dtype=np.float32, seed=0):
    """Anchors by channels, with up to 200 crowded candidates, tied scores, and both ends in use."""
    rng = np.random.default_rng(seed)
    rows = rng.random((anchors, 4 + objectness + classes), np.float32) / 100
    rows[:, :2] = rng.uniform(100, 200, (anchors, 2))
    rows[:, 2:4] = rng.uniform(20, 90, (anchors, 2))
    chosen = np.append(rng.integers(0, anchors, min(anchors, 200)), [0, anchors - 1])
    for class_ids in rng.choice([0, classes // 3, classes // 2, classes - 1], (2, len(chosen))):
        rows[chosen, 4 + objectness + class_ids] = rng.integers(1, 21, len(chosen)) / 20
    if objectness:
        rows[chosen, 4] = rng.integers(4, 21, len(chosen)) / 20
    return rows.astype(dtype)


def assert_decoded(found, rows, objectness=False, **options):
    columns = found.boxes, found.scores, found.class_ids, found.source_indices
    for column, expected in zip(columns, decode_yolo(rows, objectness, **options), strict=True):
        np.testing.assert_array_equal(column, expected, strict=True)
