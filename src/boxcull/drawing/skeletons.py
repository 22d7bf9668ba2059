"""Keypoints and the limbs between them."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from boxcull.arrays import INT64, Array, Floats, Indices, as_ids, as_rows
from boxcull.drawing.strokes import paint_strokes

Limbs: TypeAlias = Sequence[Sequence[int]] | Array
Skeleton: TypeAlias = Limbs | Mapping[str, Limbs]

_SIDES = ("middle", "left", "right")
# RGB. Orange and sky blue stay apart under every common colour blindness.
_SIDE_COLORS = np.array([(245, 245, 245), (255, 150, 20), (50, 200, 255)], np.uint8)
_RIM = 30
_COCO_POINTS = 17
_COCO: Skeleton = {
    "middle": [(1, 2), (5, 6), (11, 12)],
    "left": [(0, 1), (1, 3), (3, 5), (5, 7), (7, 9), (5, 11), (11, 13), (13, 15)],
    "right": [(0, 2), (2, 4), (4, 6), (6, 8), (8, 10), (6, 12), (12, 14), (14, 16)],
}


def paint_poses(
    canvas: Array,
    keypoints: Floats,
    boxes: Indices,
    fills: Array,
    skeleton: Skeleton | None,
    threshold: float,
    thickness: int,
    bgr: bool,
) -> None:
    """The first pose lies on top. A skeleton without sides takes its pose's colour in `fills`."""
    count = keypoints.shape[1]
    if skeleton is None:
        skeleton = _COCO if count == _COCO_POINTS else []
    limbs, sides = _read(skeleton, count)
    points = keypoints[..., :2]
    # Without confidences, (0, 0) is how labels mark a point that is missing.
    has_confidence = keypoints.shape[2] == 3
    seen = keypoints[..., 2] > threshold if has_confidence else np.abs(points).max(axis=2) > 0
    # Thinner on small figures, which would otherwise vanish under their own joints.
    radius = np.clip((boxes[:, 2:] - boxes[:, :2]).max(axis=1) / 120, 0.5, 0.8 * thickness)[:, None]

    # Each pose is its limbs, then a dark rim for each point, then the points.
    every = np.arange(count)
    starts, ends = (np.concatenate([column, every, every]) for column in limbs.T)
    dot = np.repeat(1.6 * radius + 0.4, count, axis=1)
    radii = np.hstack([np.repeat(radius, len(limbs), axis=1), dot + 0.7, dot])
    colors = np.empty((len(points), len(starts), 3), np.uint8)
    if isinstance(skeleton, Mapping):
        left, right = np.zeros((2, count), INT64)
        left[limbs[sides == 1]], right[limbs[sides == 2]] = 1, 2
        of_points = (left + right) % 3  # A point on both sides is in the middle.
        palette = _SIDE_COLORS[:, ::-1] if bgr else _SIDE_COLORS
        colors[:] = palette[np.concatenate([sides, of_points, of_points])]
    else:
        colors[:] = fills[:, None]
    colors[:, len(limbs) : len(limbs) + count] = _RIM
    radii *= seen[:, starts] & seen[:, ends]
    paint_strokes(canvas, points[:, starts], points[:, ends], radii, colors)


def _read(skeleton: Skeleton, count: int) -> tuple[Indices, Indices]:
    """The (L, 2) limbs, and each one's place in `_SIDES`."""
    groups = skeleton if isinstance(skeleton, Mapping) else {"middle": skeleton}
    if unknown := [side for side in groups if side not in _SIDES]:
        raise ValueError(f"skeleton has the side {unknown[0]!r}, but the sides are {_SIDES}")
    parts = [as_rows(groups.get(side, []), "skeleton", 2) for side in _SIDES]
    joined = np.concatenate(parts).ravel()
    limbs = as_ids(joined, len(joined), "skeleton").reshape(-1, 2)
    if len(outside := limbs[(limbs < 0) | (limbs >= count)]):
        raise ValueError(
            f"skeleton joins point {outside[0]}, but the keypoints are 0 to {count - 1}: "
            "subtract 1 from a skeleton that counts from 1, as those in COCO files do"
        )
    return limbs, np.repeat(np.arange(len(_SIDES)), [len(part) for part in parts])
