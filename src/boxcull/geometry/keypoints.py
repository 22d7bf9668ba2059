"""Keypoints, and their overlap: COCO's object keypoint similarity (OKS)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import FLOAT64, Floats, as_floats, as_number, require_finite
from boxcull.geometry.blocks import Box
from boxcull.geometry.boxes import corners_at
from boxcull.geometry.overlap import IOU, Comparison, Shapes, one_by_one
from boxcull.lanes import Lanes, item, ratio

# The nose; then, left and right: eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
_PAIRS = (0.025, 0.035, 0.079, 0.072, 0.062, 0.107, 0.087, 0.089)
COCO_SIGMAS = (0.026, *(sigma for sigma in _PAIRS for _ in range(2)))
# exp(-x) is 0 in float64 from here on.
_UNDERFLOW = 746.0
_SPECK = 1e-290


@dataclass(frozen=True)
class OKS:
    """Object keypoint similarity, as a value for `overlap=`.

    It is the mean, over the keypoints that both poses have, of exp(-d² / (2 area (2 sigma)²)). The
    area is the mean of the two boxes', so that the measure is symmetric.

    Args:
        sigmas: How loosely each keypoint is placed, relative to the object's size.
        min_confidence: A pose has the keypoints whose confidence is strictly above this.
    """

    sigmas: Sequence[float] = COCO_SIGMAS
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        sigmas = as_floats(self.sigmas, "sigmas")
        if sigmas.ndim != 1 or not (len(sigmas) and ((sigmas > 0) & (sigmas < np.inf)).all()):
            raise ValueError(f"sigmas must be one number above 0 for each keypoint: {self.sigmas}")
        object.__setattr__(self, "sigmas", tuple(sigmas.tolist()))
        object.__setattr__(self, "min_confidence", as_number(self.min_confidence, "min_confidence"))

    def shapes(self, keypoints: Floats, boxes: Floats, floor: float) -> Shapes:
        """For loops that ask only about overlaps above `floor`."""
        count = len(self.sigmas)
        if len(keypoints) and keypoints.shape[1] != count:
            raise ValueError(
                f"there are {count} sigmas for {keypoints.shape[1]} keypoints: "
                "pass overlap=OKS(sigmas), with one for each"
            )
        if len(keypoints) and keypoints.shape[2] == 2 and self.min_confidence > 0:
            raise ValueError(
                "min_confidence needs (N, K, 3) keypoints, but these have only x and y: "
                "leave it out"
            )
        points = np.ones((len(keypoints), count, 3))
        if len(keypoints):
            points[..., : keypoints.shape[2]] = keypoints
        present = points[..., 2:] > keypoints.dtype.type(self.min_confidence)
        areas = (boxes[:, 2:].astype(FLOAT64) - boxes[:, :2]).prod(axis=1)
        present &= areas[:, None, None] > 0
        points[..., 2:] = present
        spreads = (2 * np.array(self.sigmas)) ** 2
        # A mean above the floor needs one term above it, and so two keypoints within their reaches.
        exponent = 0.01 - math.log(floor) if floor > 1e-300 else _UNDERFLOW
        reach = np.sqrt(exponent * areas[:, None] * spreads)[..., None]
        near = np.min(points[..., :2] - reach, axis=1, where=present, initial=np.inf)
        far = np.max(points[..., :2] + reach, axis=1, where=present, initial=-np.inf)
        corners = np.where(present.any(axis=1), np.hstack([near, far]), 0.0)
        return Shapes(PoseOverlap(IOU, points, areas, spreads), corners)


def as_keypoints(value: Any, count: int) -> Floats:
    """Checked (N, K, 3) keypoints as x, y and confidence, or (N, K, 2)."""
    keypoints = as_floats(value, "keypoints")
    if count == 0 and keypoints.shape == (0,):
        return keypoints.reshape(0, 0, 3)
    if keypoints.ndim != 3 or len(keypoints) != count or keypoints.shape[2] not in (2, 3):
        raise ValueError(
            f"keypoints must have shape ({count}, K, 3), as x, y and confidence, or "
            f"({count}, K, 2), not {keypoints.shape}"
        )
    if count and not keypoints.shape[1]:
        raise ValueError(f"keypoints has shape {keypoints.shape}, with no points: pass None")
    require_finite(keypoints, "keypoints")
    return keypoints


class PoseOverlap(NamedTuple):
    kind: int
    points: Floats  # x, y, and 1 if the pose has it.
    areas: Floats
    spreads: Floats

    def entry(self, corners: Floats, row: int) -> Box:
        # Areas say nothing about OKS. With a speck for one, any bounds that meet are compared.
        x1, y1, x2, y2 = corners_at(corners, row)
        return x1, y1, x2, y2, _SPECK if x1 < x2 else 0.0

    def overlaps(self, comparison: Comparison) -> Lanes:
        return one_by_one(self, comparison)

    def between(self, row: int, other: int) -> Any:
        count, both_areas = len(self.spreads), item(self.areas, row) + item(self.areas, other)
        total = shared = 0.0
        for point in range(count):
            a, b = 3 * (row * count + point), 3 * (other * count + point)
            if item(self.points, a + 2) and item(self.points, b + 2):
                dx = item(self.points, a) - item(self.points, b)
                dy = item(self.points, a + 1) - item(self.points, b + 1)
                total += math.exp(-(dx * dx + dy * dy) / (both_areas * item(self.spreads, point)))
                shared += 1
        return ratio(total, shared)
