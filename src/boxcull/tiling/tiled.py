"""A detector run tile by tile."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from boxcull.arrays import Indices, Shape, ShapeLike, as_flag, as_shape
from boxcull.detections import Detections
from boxcull.extras import requires
from boxcull.media.images import Pixels
from boxcull.media.rasters import Raster, open_raster
from boxcull.options import SuppressionOptions
from boxcull.tiling.grid import overlap_pixels, tile_windows
from boxcull.tiling.merging import check_merge_options, merge_checked
from boxcull.tiling.wrapping import Detect, Wrapper

with requires("images"):
    import cv2

_DEFAULT_SIDE = 640


class Tiled(Wrapper):
    """Finds small objects in large images, by running a detector on overlapping tiles.

    It takes what `Detector` takes, and any array that can be sliced, such as a memmap or a Zarr
    array. Those and TIFF files are read a window at a time.

    Args:
        detector: Any function from an image to `Detections`.
        tile_shape: One side or (height, width). By default the detector's input, or else 640.
        tile_overlap: The least that tiles overlap: a share of a tile below 1, and else pixels.
        whole_image: Also run on the whole image, shrunk, for objects that are larger than a tile.
        **options: Those of `merge_tiles`, for the whole image; the detector's own apply to each
            tile. `class_agnostic` defaults to the detector's.
    """

    def __init__(
        self,
        detector: Detect,
        tile_shape: ShapeLike | None = None,
        tile_overlap: float = 0.2,
        *,
        whole_image: bool = True,
        **options: Unpack[SuppressionOptions],
    ) -> None:
        super().__init__(detector)
        default = getattr(self._innermost(), "input_shape", None) or _DEFAULT_SIDE
        self.tile_shape = as_shape(default if tile_shape is None else tile_shape, "tile_shape")
        overlap_pixels(tile_overlap, self.tile_shape)
        check_merge_options(options)
        self.tile_overlap, self.options = tile_overlap, self._settled(options, ["class_agnostic"])
        self.whole_image = as_flag(whole_image, "whole_image")

    def __call__(self, image: Any) -> Detections:
        return self._detect(image)

    def _detect(self, image: Any, whole_only: bool = False) -> Detections:
        with open_raster(image, self.channel_order) as raster:
            shape = raster.shape
            windows = tile_windows(shape, self.tile_shape, self.tile_overlap)
            with_overview = self.whole_image and len(windows) > 1
            overview = _Overview(shape, self.tile_shape) if with_overview else None
            found = list(self._detect_each(_tiles(raster, windows, overview)))
        if overview:
            found[-1] = found[-1].replace(image_shape=overview.pixels.shape)
            windows = np.vstack([windows, (0, 0, shape[1], shape[0])])
        return merge_checked(found, windows, shape, self.options, whole_only)


class _Overview:
    """The whole image, shrunk tile by tile, so that it is read once and never held whole."""

    def __init__(self, image_shape: Shape, tile_shape: Shape) -> None:
        # Twice a tile's size, which leaves the last step to the detector's own resizing.
        shrink = min(2 * max(tile_shape) / max(image_shape), 1)
        height, width = (max(round(side * shrink), 1) for side in image_shape)
        self.pixels: Pixels = np.zeros((height, width, 3), np.uint8)
        self._gains = np.array([width / image_shape[1], height / image_shape[0]] * 2)

    def add(self, tile: Pixels, window: Indices) -> None:
        x1, y1, x2, y2 = np.rint(window * self._gains).astype(int).tolist()
        if x1 < x2 and y1 < y2:
            size = x2 - x1, y2 - y1
            self.pixels[y1:y2, x1:x2] = cv2.resize(tile, size, interpolation=cv2.INTER_AREA)


def _tiles(raster: Raster, windows: Indices, overview: _Overview | None) -> Iterator[Pixels]:
    for window in windows:
        tile = raster.read(*window.tolist())
        if overview:
            overview.add(tile, window)
        yield tile
    if overview:
        yield overview.pixels
