"""Instance masks, each stored cropped, and their overlap."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import (
    FLOAT64,
    INT64,
    Array,
    Floats,
    Indices,
    Shape,
    ShapeLike,
    as_index,
    as_numbers,
    as_rows,
    as_shape,
    for_kernel,
)
from boxcull.geometry import rle
from boxcull.geometry.blocks import Box
from boxcull.geometry.boxes import corners_at
from boxcull.geometry.overlap import IOS, IOU, Comparison, Shapes, one_by_one
from boxcull.geometry.polygons import fill, trace
from boxcull.jit import inline, kernel
from boxcull.lanes import Lanes, item, put, ratio
from boxcull.limits import MASK_PIXELS


class Masks:
    """One binary mask for each detection in an image. Nothing in it can be changed.

    Make it with one of the `from_` methods. It is indexed as `Detections` is.

    Attributes:
        image_shape: (height, width).
        bounds: (N, 4) int64 xyxy, the part of the image that each crop covers.
    """

    def __init__(self, image_shape: Shape, bounds: Indices, pixels: Array) -> None:
        """Take over checked bounds, and the crops' booleans, row by row and one after another."""
        self.image_shape, self.bounds, self._pixels = image_shape, bounds, pixels
        self._starts = crop_starts(bounds)
        bounds.flags.writeable = pixels.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.image_shape, self.bounds, self._pixels)

    @classmethod
    def from_dense(cls, masks: ArrayLike, image_shape: ShapeLike | None = None) -> Self:
        """From an (N, height, width) array of booleans, or of 0 and 1, or of 0 and 255.

        An empty list needs the shape.
        """
        dense = as_numbers(masks, "masks")
        shape = None if image_shape is None else as_shape(image_shape, "image_shape")
        if shape and dense.shape == (0,):
            dense = dense.reshape(0, *shape)
        if dense.ndim != 3:
            raise ValueError(f"masks must have shape (N, height, width), not {dense.shape}")
        if shape not in (None, dense.shape[1:]):
            raise ValueError(f"masks have shape {dense.shape[1:]}, but the image {shape}")
        return cls.from_crops(dense, np.zeros((len(dense), 2), INT64), dense.shape[1:])

    @classmethod
    def from_crops(
        cls, crops: Iterable[ArrayLike], origins: ArrayLike, image_shape: ShapeLike
    ) -> Self:
        """From (height, width) arrays, and the (x, y) in the image of each one's top left."""
        shape, crops = as_shape(image_shape, "image_shape"), list(crops)
        places = as_rows(origins, "origins", 2)
        whole = (np.floor(places) == places) & (np.abs(places) < 2.0**53)
        if len(places) != len(crops) or not whole.all():
            raise ValueError(f"origins must be an (x, y) in whole pixels for each of {len(crops)}")
        bounds, parts = np.zeros((len(crops), 4), INT64), [np.empty(0, bool)]
        for row, (x, y) in enumerate(places.astype(INT64).tolist()):
            crop = as_numbers(crops[row], f"masks[{row}]")
            if crop.ndim != 2:
                raise ValueError(f"masks[{row}] must have shape (height, width), not {crop.shape}")
            down = np.flatnonzero(crop.any(axis=1))
            if not len(down):
                continue
            band = crop[down[0] : down[-1] + 1]
            across = np.flatnonzero(band.any(axis=0))
            bounds[row] = x + across[0], y + down[0], x + across[-1] + 1, y + down[-1] + 1
            MASK_PIXELS.check(len(band) * int(across[-1] + 1 - across[0]), f"masks[{row}]")
            if bounds[row].min() < 0 or (bounds[row, 2:] > shape[::-1]).any():
                raise ValueError(f"masks[{row}] reaches outside an image of shape {shape}")
            parts.append(_as_booleans(band[:, across[0] : across[-1] + 1], row).ravel())
        return cls(shape, bounds, np.concatenate(parts))

    @classmethod
    def from_rle(
        cls, encodings: Sequence[Mapping[str, Any]], image_shape: ShapeLike | None = None
    ) -> Self:
        """From COCO's run-length encodings, compressed or not. An empty list needs the shape."""
        if isinstance(encodings, Mapping):
            raise ValueError("from_rle takes a list: wrap a single encoding, as [encoding]")
        if not isinstance(encodings, Iterable):
            raise TypeError(f"masks must be a list of run-length encodings, not {encodings!r}")
        decoded = [rle.decode(encoding, f"masks[{row}]") for row, encoding in enumerate(encodings)]
        shapes = {each.image_shape for each in decoded}
        if image_shape is not None:
            shapes.add(as_shape(image_shape, "image_shape"))
        if len(shapes) != 1:
            raise ValueError(f"masks need one image_shape, but have {sorted(shapes) or 'none'}")
        origins = [each.origin for each in decoded]
        return cls.from_crops((each.crop for each in decoded), origins, shapes.pop())

    @classmethod
    def from_polygons(cls, polygons: Iterable[Iterable[ArrayLike]], image_shape: ShapeLike) -> Self:
        """From a list of polygons for each mask, in pixels, as (P, 2) or as x, y, x, y, ...

        A mask has the pixels of the image whose centres lie in any of its polygons.
        """
        shape = as_shape(image_shape, "image_shape")
        filled = [fill(parts, shape, f"polygons[{row}]") for row, parts in enumerate(polygons)]
        origins = [each.origin for each in filled]
        return cls.from_crops((each.crop for each in filled), origins, shape)

    def to_polygons(self) -> list[list[Floats]]:
        """For each mask, a (P, 2) polygon in image pixels for each part, the largest first.

        A hole is joined to its part's outline by a seam of no width. Needs the `images` extra.
        """
        return [
            [polygon + origin for polygon in trace(self.crop(row))]
            for row, origin in enumerate(self.bounds[:, :2])
        ]

    def to_dense(self) -> Array:
        """(N, height, width) booleans."""
        dense = np.zeros((len(self), *self.image_shape), bool)
        for row, (x1, y1, x2, y2) in enumerate(self.bounds.tolist()):
            dense[row, y1:y2, x1:x2] = self.crop(row)
        return dense

    def to_rle(self) -> list[dict[str, Any]]:
        """COCO's compressed run-length encodings, ready for `json.dumps`."""
        return [
            rle.encode(rle.Placed(self.crop(row), (x, y), self.image_shape))
            for row, (x, y) in enumerate(self.bounds[:, :2].tolist())
        ]

    def crop(self, row: int) -> Array:
        """The booleans of one mask inside its bounds."""
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no mask {row} among {len(self)}")
        x1, y1, x2, y2 = self.bounds[row].tolist()
        start = self._starts[row % len(self)]
        return self._pixels[start : start + (y2 - y1) * (x2 - x1)].reshape(y2 - y1, x2 - x1)

    @cached_property
    def areas(self) -> Indices:
        """The number of pixels in each."""
        areas = np.empty(len(self), INT64)
        _count(self._bytes(), self._starts, areas)
        areas.flags.writeable = False
        return areas

    @property
    def nbytes(self) -> int:
        return self._pixels.nbytes + self.bounds.nbytes + self._starts.nbytes

    def _bytes(self) -> Array:
        return for_kernel(self._pixels.view(np.uint8))

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, index: Any) -> Self:
        rows = np.arange(len(self))[as_index(index)]
        spans = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist(), strict=True)
        pixels = np.concatenate([self._pixels[:0], *(self._pixels[a:b] for a, b in spans)])
        return type(self)(self.image_shape, self.bounds[rows], pixels)

    @classmethod
    def concatenate(cls, parts: Sequence["Masks"]) -> Self:
        shapes = {part.image_shape for part in parts}
        if len(shapes) != 1:
            raise ValueError(f"masks must be of one image, but have the shapes {sorted(shapes)}")
        bounds = np.concatenate([part.bounds for part in parts])
        return cls(shapes.pop(), bounds, np.concatenate([part._pixels for part in parts]))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Masks):
            return NotImplemented
        return self.image_shape == other.image_shape and self.to_rle() == other.to_rle()

    def __repr__(self) -> str:
        height, width = self.image_shape
        return f"Masks: {len(self)} in an image {width} wide and {height} high"

    def shapes(self, nested: bool) -> Shapes:
        """For the loops, under IoU or, if `nested`, intersection over the smaller."""
        arrays = for_kernel(self.bounds), self._starts, self._bytes(), for_kernel(self.areas)
        return Shapes(MaskOverlap(IOS if nested else IOU, *arrays), self.bounds.astype(FLOAT64))


def crop_starts(bounds: Indices) -> Indices:
    """Where each crop starts among the pixels of all, and where the last ends."""
    starts = np.zeros(len(bounds) + 1, INT64)
    np.cumsum((bounds[:, 2] - bounds[:, 0]) * (bounds[:, 3] - bounds[:, 1]), out=starts[1:])
    return starts


def _as_booleans(crop: Array, row: int) -> Array:
    inside: Array = crop != 0
    if crop.dtype.kind == "b":
        return inside
    top = crop.max()
    if top not in (1, 255) or not np.array_equal(crop == top, inside):
        raise ValueError(
            f"masks[{row}] has values from {crop.min()} to {crop.max()}, not just 0 and 1: "
            "compare probabilities with a threshold first, as in masks > 0.5"
        )
    return inside


@inline
def _count_both(a: Array, b: Array) -> int:
    total = np.uint32(0)
    for at in range(len(a)):
        total = np.uint32(total + (item(a, at) & item(b, at)))
    return np.int64(total)  # type: ignore[return-value]


@kernel
def _count(pixels: Array, starts: Indices, areas: Indices) -> None:
    for row in range(len(areas)):
        crop = pixels[item(starts, row) : item(starts, row + 1)]
        put(areas, row, _count_both(crop, crop))


class MaskOverlap(NamedTuple):
    kind: int
    bounds: Indices
    starts: Indices
    pixels: Array
    areas: Indices

    def entry(self, corners: Floats, row: int) -> Box:
        x1, y1, x2, y2 = corners_at(corners, row)
        return x1, y1, x2, y2, np.float64(item(self.areas, row))

    def overlaps(self, comparison: Comparison) -> Lanes:
        return one_by_one(self, comparison)

    def between(self, row: int, other: int) -> Any:
        a, b = corners_at(self.bounds, row), corners_at(self.bounds, other)
        left, width = max(a[0], b[0]), min(a[2], b[2]) - max(a[0], b[0])
        shared = 0
        for y in range(max(a[1], b[1]), min(a[3], b[3])):
            in_a = item(self.starts, row) + (y - a[1]) * (a[2] - a[0]) + left - a[0]
            in_b = item(self.starts, other) + (y - b[1]) * (b[2] - b[0]) + left - b[0]
            shared += _count_both(
                self.pixels[in_a : in_a + width], self.pixels[in_b : in_b + width]
            )
        one, two = item(self.areas, row), item(self.areas, other)
        whole = min(one, two) if self.kind == IOS else one + two - shared
        return ratio(np.float64(shared), np.float64(whole))


@inline
def pixels_within(masks: MaskOverlap, row: int, window: tuple[int, int, int, int]) -> int:
    """How many pixels of a mask lie in an xyxy window."""
    x1, y1, x2, y2 = corners_at(masks.bounds, row)
    left, count = max(x1, window[0]), 0
    width = max(min(x2, window[2]) - left, 0)
    for y in range(max(y1, window[1]), min(y2, window[3])):
        start = item(masks.starts, row) + (y - y1) * (x2 - x1) + left - x1
        line = masks.pixels[start : start + width]
        count += _count_both(line, line)
    return count
