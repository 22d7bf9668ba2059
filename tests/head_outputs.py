"""Made-up outputs that resemble a trained model's: a quiet grid, and a few crowded objects."""

import numpy as np

from tests.reference.heads import grid


def grid_rows(input_shape=(256, 256), classes=3, objectness=False, per_cell=1, seed=0):
    """Anchors by channels: centre, size, perhaps an objectness, and class scores."""
    rng = np.random.default_rng(seed)
    cells = np.repeat(grid(input_shape), per_cell, axis=0)
    rows = rng.random((len(cells), 4 + objectness + classes)) / 1000
    rows[:, :2] = (cells[:, :2] + rng.uniform(0.2, 0.8, (len(cells), 2))) * cells[:, 2:]
    rows[:, 2:4] = rng.uniform(1.5, 4, (len(cells), 2)) * cells[:, 2:]
    if objectness:
        rows[:, 5:] = rng.uniform(0.05, 0.2, (len(cells), classes))
    for first in [0, len(cells) - 3, *rng.integers(0, len(cells) - 3, 10)]:
        crowd = slice(first, first + 3)
        rows[crowd, :4] = rows[first, :4] + rng.uniform(0, 1, (3, 4)) * (2, 2, 4, 4) + (0, 0, 9, 9)
        rows[crowd, 4 + objectness + rng.integers(classes)] = rng.uniform(0.6, 1, 3)
        if objectness:
            rows[crowd, 4] = rng.uniform(0.6, 1, 3)
    return rows.astype(np.float32)


def with_extras(rows, task, keypoint_shape=(17, 3)):
    """Add mask coefficients, keypoints or an angle. Neighbours get much the same."""
    rng = np.random.default_rng(1)
    if task == "seg":
        extras = rng.normal(size=32) + rng.normal(0, 0.2, (len(rows), 32))
    elif task == "obb":
        extras = 0.7 + 1.4 * np.sin(np.arange(len(rows))[:, None] / 50)
    else:
        extras = rng.random((len(rows), *keypoint_shape))
        extras[..., :2] = rows[:, None, :2] + rng.uniform(-9, 9, (keypoint_shape[0], 2))
    return np.hstack([rows, extras.reshape(len(rows), -1)]).astype(np.float32)


def prototypes(input_shape=(256, 256)):
    shape = 32, input_shape[0] // 4, input_shape[1] // 4
    return np.random.default_rng(2).normal(size=shape).astype(np.float32)


def final_rows(rows, classes=3, centred=False):
    """The 300 best of a dense table, as an end-to-end head gives them."""
    rows = rows[np.argsort(-rows[:, 4 : 4 + classes].max(axis=1), kind="stable")[:300]]
    centres, sizes, scores, extras = np.hsplit(rows, [2, 4, 4 + classes])
    boxes = [centres, sizes] if centred else [centres - sizes / 2, centres + sizes / 2]
    columns = [*boxes, scores.max(axis=1), scores.argmax(axis=1), extras]
    return np.column_stack(columns).astype(np.float32)


def quantize(values, dtype=np.int8):
    """The integers, their (scale, zero_point), and the floats that they stand for."""
    limits, low = np.iinfo(dtype), min(float(values.min()), 0)
    scale = float(np.float32((float(values.max()) - low) / (limits.max - limits.min)))
    zero_point = limits.min - round(low / scale)
    steps = np.rint(values / scale + zero_point).clip(limits.min, limits.max)
    return steps.astype(dtype), (scale, zero_point), np.float32(steps - zero_point) * scale


def assert_same(found, expected, pixels=1e-3):
    assert len(expected) > 0
    np.testing.assert_array_equal(found.source_indices, expected.source_indices)
    np.testing.assert_array_equal(found.class_ids, expected.class_ids)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)
    for name in ("boxes", "keypoints", "rotated_boxes"):
        if getattr(expected, name) is not None:
            np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=pixels)
    if expected.masks is not None:
        np.testing.assert_array_equal(found.masks.to_dense(), expected.masks.to_dense())
