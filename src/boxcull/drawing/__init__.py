"""Detections on a picture."""

import math
import os
from typing import Any, TypeAlias, overload

import numpy as np

from boxcull.arrays import Array, Floats, Indices, Shape
from boxcull.detections import Detections
from boxcull.drawing.colors import class_colors
from boxcull.drawing.fonts import FontFile, load_font
from boxcull.drawing.painting import paint_labels, paint_outlines
from boxcull.drawing.placement import place_labels
from boxcull.drawing.text import BLANK, Mask, line_height, name_mask, score_mask
from boxcull.extras import requires
from boxcull.media.images import ChannelOrder, ImageFile, ImageLike, Pixels, read_image

with requires("images"):
    from PIL import Image

Font: TypeAlias = str | os.PathLike[str]

_SMALLEST_TEXT = 10
# A typical label covers this many squares of the font size, and all may cover this much picture.
_LABEL_AREA, _LABELLED_SHARE = 8, 0.2
# Text cannot shrink with a thumbnail, so there the labels stop at this share of the picture.
_THUMBNAIL_SIDE, _THUMBNAIL_SHARE = 240, 0.3


@overload
def draw(
    image: Image.Image,
    detections: Detections,
    *,
    channel_order: ChannelOrder = ...,
    font: Font | None = ...,
    font_size: int | None = ...,
    line_width: int | None = ...,
    show_labels: bool = ...,
    show_scores: bool = ...,
) -> Image.Image: ...
@overload
def draw(
    image: ImageFile | Array,
    detections: Detections,
    *,
    channel_order: ChannelOrder = ...,
    font: Font | None = ...,
    font_size: int | None = ...,
    line_width: int | None = ...,
    show_labels: bool = ...,
    show_scores: bool = ...,
) -> Pixels: ...
def draw(
    image: ImageLike,
    detections: Detections,
    *,
    channel_order: ChannelOrder = "bgr",
    font: Font | None = None,
    font_size: int | None = None,
    line_width: int | None = None,
    show_labels: bool = True,
    show_scores: bool = True,
) -> Pixels | Image.Image:
    """A new picture with each detection's box, name and score, the best scores on top.

    Args:
        image: The image that the detections were found in. It is not changed.
        detections: What to draw.
        channel_order: The order of the channels in arrays, given and returned.
        font: A font file to prefer. For glyphs that it lacks the machine's fonts are searched,
            and a name that none can show is drawn as its class id.
        font_size: In pixels. By default it suits the picture's size and how crowded it is.
        line_width: In pixels. By default it suits the picture's size.
        show_labels: Whether to write class names.
        show_scores: Whether to write scores.

    Returns:
        An RGB PIL image for a PIL image, and otherwise a (height, width, 3) uint8 array.
    """
    picture = read_image(image, channel_order)
    shape = picture.pixels.shape[0], picture.pixels.shape[1]
    _check_detections(detections, shape)
    thickness = _pixels(line_width, "line_width") or max(round(_side(shape) / 400 + 0.4), 1)
    size = _pixels(font_size, "font_size") or _font_size(shape, len(detections))
    font_file = None if font is None else os.fspath(font)
    load_font(font_file, size)

    order = "rgb" if isinstance(image, Image.Image) else channel_order
    pixels = picture.copy_as(order)
    canvas = pixels.reshape(shape[0], -1)
    shown, boxes = _visible(detections.boxes, np.argsort(-detections.scores, stable=True), shape)
    class_ids = detections.class_ids[shown].tolist()
    colors = _joined(list(map(class_colors, class_ids))).reshape(-1, 2, 3)
    if order == "bgr":
        colors = colors[..., ::-1].copy()
    paint_outlines(canvas, boxes, colors, thickness)

    height = line_height(size)
    if (show_labels or show_scores) and height <= shape[0]:
        names = detections.class_names.labels(class_ids) if show_labels else None
        scores = detections.scores[shown].tolist() if show_scores else None
        masks = _masks(class_ids, names, scores, font_file, size, shape[1])
        widths = np.array([mask.width for mask in masks], np.int64).reshape(-1, 2)
        if font_size is None and _side(shape) < _THUMBNAIL_SIDE:
            covered = np.cumsum(widths.sum(axis=1)) * height / (shape[0] * shape[1])
            count = max(int(np.count_nonzero(covered <= _THUMBNAIL_SHARE)), 1)
            boxes, widths, masks = boxes[:count], widths[:count], masks[: 2 * count]
        corners = place_labels(boxes, widths.sum(axis=1), height, shape)
        coverage = _joined([mask.coverage for mask in masks])
        paint_labels(canvas, corners, widths, height, coverage, colors)
    return Image.fromarray(pixels) if isinstance(image, Image.Image) else pixels


def _check_detections(detections: Any, shape: Shape) -> None:
    if not isinstance(detections, Detections):
        raise TypeError(
            f"detections must be one image's Detections, not {type(detections).__name__}: "
            "make them with Detections(boxes, scores, class_ids) or Detections.from_array"
        )
    if detections.image_shape not in (None, shape):
        raise ValueError(
            f"the detections belong to an image of (height, width) {detections.image_shape}, but "
            f"this one is {shape}: draw on the original, and give postprocess its Transform"
        )


def _pixels(value: Any, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{name} must be a whole number of pixels from 1 up, not {value!r}")
    return int(value)


def _side(shape: Shape) -> float:
    return math.sqrt(shape[0] * shape[1])


def _font_size(shape: Shape, count: int) -> int:
    size = max(_side(shape) / 56, min(_side(shape) / 24, 13))
    # In steps, so that text does not pulse in a video as detections come and go.
    for _ in range(3):
        if count * _LABEL_AREA * size**2 > _LABELLED_SHARE * shape[0] * shape[1]:
            size *= 0.8
    return max(round(size), _SMALLEST_TEXT)


def _visible(boxes: Floats, rows: Indices, shape: Shape) -> tuple[Indices, Indices]:
    """Those of `rows` that touch the picture, and their boxes, of at least one whole pixel."""
    limits = np.array(shape[::-1], np.float64)
    corners = boxes[rows].reshape(-1, 2, 2)
    inside = ((corners[:, 0] <= limits) & (corners[:, 1] >= 0)).all(axis=1)
    whole = np.rint(corners[inside], dtype=np.float64)
    whole[:, 0] = np.minimum(np.maximum(whole[:, 0], 0), limits - 1)
    whole[:, 1] = np.minimum(np.maximum(whole[:, 1], whole[:, 0] + 1), limits)
    return rows[inside], whole.astype(np.int64).reshape(-1, 4)


def _masks(
    class_ids: list[int],
    names: list[str] | None,
    scores: list[float] | None,
    font: FontFile,
    size: int,
    room: int,
) -> list[Mask]:
    """Each detection's name and then its score, together no wider than `room`."""
    masks: list[Mask] = []
    for row, class_id in enumerate(class_ids):
        name = name_mask(names[row], class_id, font, size, room) if names else BLANK
        score = score_mask(f"{scores[row]:.2f}", font, size) if scores else BLANK
        masks += name, score if name.width + score.width <= room else BLANK
    return masks


def _joined(parts: list[bytes]) -> Array:
    return np.frombuffer(bytearray().join(parts), np.uint8)
