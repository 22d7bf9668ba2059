"""A detector run at several scales, and on the mirror image."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, Unpack

import numpy as np

from boxcull.arrays import as_flag, as_floats
from boxcull.detections import Detections
from boxcull.extras import requires
from boxcull.geometry.transform import Transform
from boxcull.media.images import ImageLike, Pixels, read_image
from boxcull.operations.moving import keypoint_twins, mapped, mirrored
from boxcull.operations.suppressing import suppress
from boxcull.options import SuppressionOptions
from boxcull.tiling.tiled import Tiled
from boxcull.tiling.wrapping import Detect, Wrapper

with requires("images"):
    import cv2

_PADDING = 114
_REMOVING = None, "greedy", "merge"
# What no tile holds whole is wider than their overlap, so a scale this much lower still sees it.
_REACH = 4
_SMALLEST, _LARGEST = 0.1, 16


class MultiScale(Wrapper):
    """Runs a detector on several views of an image, and merges what it finds.

    A detector with an `input_shape` would shrink an enlarged image straight back. For it, scale s
    runs tiles of 1/s of the image's size, and a scale below 1 pads the image.

    Args:
        detector: Any function from an image to `Detections`.
        scales: How much larger objects appear to the model than in a plain run.
        flip: Also run each scale on the mirror image.
        merge: "nms" keeps the best of each object, and "fuse" averages its views, weighted by
            score. Either way it has its best score, so thresholds mean what they do in one pass.
        keypoint_mirror: For a flip: each keypoint's left or right twin. COCO's by default.
        **options: Those of `suppress`, for the merge. `iou_threshold`, `overlap`, `class_agnostic`
            and `max_detections` default to the detector's.
    """

    def __init__(
        self,
        detector: Detect,
        scales: Sequence[float] = (1.0, 1.25, 1.6),
        *,
        flip: bool = False,
        merge: Literal["nms", "fuse"] = "nms",
        keypoint_mirror: Sequence[int] | None = None,
        **options: Unpack[SuppressionOptions],
    ) -> None:
        super().__init__(detector)
        given = np.atleast_1d(as_floats(scales, "scales"))
        if (
            given.ndim != 1
            or not len(given)
            or not ((given >= _SMALLEST) & (given <= _LARGEST)).all()
        ):
            raise ValueError(f"scales must be numbers from {_SMALLEST} to {_LARGEST}, not {scales}")
        if merge not in ("nms", "fuse"):
            raise ValueError(f'merge must be "nms" or "fuse", not {merge!r}')
        if merge == "fuse":
            if options.get("method") not in (None, "merge"):
                raise ValueError('merge="fuse" is a method itself: leave method= out')
            options["method"] = "merge"
        # A threshold for lowering scores says nothing about which boxes are one object.
        method = getattr(detector, "decoding_options", {}).get("method")
        removes = method in _REMOVING and options.get("method") in _REMOVING
        inherited = ["max_detections", *(["iou_threshold", "overlap"] if removes else [])]
        if options.get("method") != "none":
            inherited.append("class_agnostic")
        self.options = self._settled(options, inherited)
        self.scales, self.flip, self.merge = tuple(given.tolist()), as_flag(flip, "flip"), merge
        if keypoint_mirror is not None and not flip:
            raise ValueError("keypoint_mirror has no effect without flip=True")
        self.keypoint_mirror = None if keypoint_mirror is None else tuple(keypoint_mirror)
        known = getattr(self._innermost(), "decoding_options", {}).get("keypoint_shape")
        if flip and (known or self.keypoint_mirror is not None):
            count = known[0] if known else len(self.keypoint_mirror or ())
            keypoint_twins(self.keypoint_mirror, count)

    def __call__(self, image: ImageLike) -> Detections:
        pixels = read_image(image, self.channel_order).copy_as(self.channel_order)
        views = list(self._views(pixels))
        if self.flip:
            shape = pixels.shape[0], pixels.shape[1]
            mirror = np.ascontiguousarray(pixels[:, ::-1])
            views += [mirrored(found, shape, self.keypoint_mirror) for found in self._views(mirror)]
        return suppress(Detections.concatenate(views).replace(source_indices=None), **self.options)

    def _views(self, pixels: Pixels) -> Iterator[Detections]:
        height, width = shape = pixels.shape[:2]
        resizes_itself = getattr(self.detector, "input_shape", None) is not None
        for scale in self.scales:
            inverse = math.ceil(height / scale), math.ceil(width / scale)
            if resizes_itself and scale > 1:
                agnostic = self.options.get("class_agnostic")
                tiled = Tiled(self.detector, inverse, whole_image=False, class_agnostic=agnostic)
                # Part of an object can outscore all of it, and would take its place in the merge.
                is_covered = any(scale / _REACH <= other < scale for other in self.scales)
                yield tiled._detect(pixels, whole_only=is_covered)
                continue
            if resizes_itself:
                transform = Transform(shape, inverse, shape)
                margins = (0, inverse[0] - height), (0, inverse[1] - width), (0, 0)
                view = np.pad(pixels, margins, constant_values=_PADDING)
            else:
                size = max(round(height * scale), 1), max(round(width * scale), 1)
                transform = Transform.stretch(shape, size)
                view = np.asarray(cv2.resize(pixels, size[::-1]))
            (found,) = self._detect_each([view])
            yield mapped(found, transform)
