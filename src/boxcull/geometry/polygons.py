"""Between a mask's crop and polygons. Pixel (x, y) is the square from there to (x + 1, y + 1)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from boxcull.arrays import FLOAT64, INT64, Array, Floats, Shape, as_floats, require_finite
from boxcull.extras import requires
from boxcull.geometry.rle import Placed
from boxcull.limits import MASK_PIXELS


def trace(crop: Array) -> list[Floats]:
    """A polygon along the pixels' edges for each part, the largest first, holes joined to it."""
    with requires("images"):
        import cv2

    if not crop.any():
        return []
    # OpenCV follows pixels' centres. At twice the size, each of those is nearest to one corner.
    doubled = cv2.resize(crop.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, links = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0].astype(FLOAT64) + 1) // 2 for contour in contours]
    rings = [ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings]
    parents = links.reshape(-1, 4)[:, 3].tolist()
    parts = {index: rings[index] for index, parent in enumerate(parents) if parent < 0}
    for hole, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            ring = parts[parent]
            at = np.abs(ring - hole[0]).sum(axis=1).argmin()
            parts[parent] = np.concatenate([ring[: at + 1], hole, hole[:1], ring[at:]])
    return [parts[index] for index in sorted(parts, key=lambda i: -cv2.contourArea(contours[i]))]


def fill(polygons: Any, shape: Shape, name: str) -> Placed:
    """The pixels of the image whose centres lie in any of the polygons."""
    if isinstance(polygons, dict | str) or not isinstance(polygons, Iterable):
        raise ValueError(f"{name} must be a list of polygons: read run lengths with from_rle")
    rings = [_as_ring(ring, f"{name}[{index}]") for index, ring in enumerate(polygons)]
    if not rings:
        return Placed(np.zeros((0, 0), bool), (0, 0), shape)
    points = np.concatenate(rings)
    extremes = np.clip([points.min(axis=0), points.max(axis=0)], 0, shape[::-1])
    (left, top), (right, bottom) = np.ceil(extremes - 0.5).astype(INT64).tolist()
    MASK_PIXELS.check((right - left) * (bottom - top), name)
    crop = np.zeros((bottom - top, right - left), bool)
    for ring in rings:
        crop |= _inside(ring - (left + 0.5, top + 0.5), *crop.shape)
    return Placed(crop, (left, top), shape)


def _as_ring(polygon: Any, name: str) -> Floats:
    points = as_floats(polygon, name).astype(FLOAT64)
    if points.ndim == 1 and len(points) % 2 == 0:
        points = points.reshape(-1, 2)
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 3:
        raise ValueError(
            f"{name} must be 3 or more points, as (P, 2) or as x, y, x, y, ..., not of shape "
            f"{np.shape(polygon)}: each mask takes a list of polygons, even if it has only one"
        )
    require_finite(points, name)
    if np.abs(points).max() > 2.0**50:
        raise ValueError(f"{name} has a point too far away to place to a pixel: clip it first")
    # To fifths of a pixel, as pycocotools rounds them: it decides the outline of a small mask.
    return np.floor(5 * points + 0.5) / 5


def _inside(ring: Floats, height: int, width: int) -> Array:
    """For each whole (x, y), whether an odd number of edges pass above it."""
    # Every edge runs to the right, so that the two sides of a seam cancel exactly.
    following = np.roll(ring, -1, axis=0)
    backward = ring[:, :1] > following[:, :1]
    start, end = np.where(backward, following, ring), np.where(backward, ring, following)
    first, stop = np.ceil([start[:, 0], end[:, 0]]).clip(0, width).astype(INT64)
    edges = np.repeat(np.arange(len(ring)), stop - first)
    xs = np.arange(len(edges)) + (stop - np.cumsum(stop - first))[edges]
    start, step = start[edges], (end - start)[edges]
    ys = np.ceil(start[:, 1] + (xs - start[:, 0]) / step[:, 0] * step[:, 1]).clip(0, height)
    crossings = np.zeros((height + 1, width), bool)
    np.logical_xor.at(crossings, (ys.astype(INT64), xs), True)
    return np.logical_xor.accumulate(crossings[:height], axis=0)
