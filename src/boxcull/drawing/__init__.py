"""Detections on a picture."""

import math
import os
from typing import Any, TypeAlias, overload

import numpy as np

from boxcull.arrays import Array, Floats, Indices, Shape, as_fraction
from boxcull.detections import Detections
from boxcull.drawing.colors import class_colors
from boxcull.drawing.fonts import FontFile, load_font
from boxcull.drawing.painting import paint_labels, paint_outlines
from boxcull.drawing.placement import corner_anchors, place_labels
from boxcull.drawing.skeletons import Skeleton, paint_poses
from boxcull.drawing.strokes import paint_strokes
from boxcull.drawing.text import BLANK, Mask, line_height, name_mask, score_mask, track_mask
from boxcull.drawing.tinting import paint_masks
from boxcull.extras import requires
from boxcull.geometry.conversion import convert_boxes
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
    skeleton: Skeleton | None = ...,
    keypoint_threshold: float = ...,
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
    skeleton: Skeleton | None = ...,
    keypoint_threshold: float = ...,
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
    skeleton: Skeleton | None = None,
    keypoint_threshold: float = 0.5,
) -> Pixels | Image.Image:
    """A new picture with each detection's box, mask, keypoints, name and score, the best on top.

    Each class has its colour; where the detections have `track_ids`, each track has.

    Args:
        image: The image that the detections were found in. It is not changed.
        detections: What to draw.
        channel_order: The order of the channels in arrays, given and returned.
        font: A font file to prefer. For glyphs that it lacks the machine's fonts are searched,
            and a name that none can show is drawn as its class id.
        font_size: In pixels. By default it suits the picture's size and how crowded it is.
        line_width: In pixels. By default it suits the picture's size.
        show_labels: Whether to write class names, and the ids of tracks.
        show_scores: Whether to write scores.
        skeleton: The pairs of keypoints to join, counted from 0, or a mapping from "left",
            "right" and "middle" to such pairs. By default 17 keypoints get COCO's.
        keypoint_threshold: Only keypoints whose confidence is above this are drawn.

    Returns:
        An RGB PIL image for a PIL image, and otherwise a (height, width, 3) uint8 array.
    """
    picture = read_image(image, channel_order)
    shape = picture.pixels.shape[0], picture.pixels.shape[1]
    check_detections(detections, shape)
    thickness = _pixels(line_width, "line_width") or max(round(_side(shape) / 400 + 0.4), 1)
    size = _pixels(font_size, "font_size") or _font_size(shape, len(detections))
    threshold = as_fraction(keypoint_threshold, "keypoint_threshold")
    if skeleton is not None and detections.keypoints is None and len(detections):
        raise ValueError("skeleton was given, but these detections have no keypoints to join")
    font_file = None if font is None else os.fspath(font)
    load_font(font_file, size)

    order = "rgb" if isinstance(image, Image.Image) else channel_order
    pixels = picture.copy_as(order)
    canvas = pixels.reshape(shape[0], -1)
    shown, boxes = _visible(detections.boxes, np.argsort(-detections.scores, stable=True), shape)
    class_ids = detections.class_ids[shown].tolist()
    track_ids = None if detections.track_ids is None else detections.track_ids[shown].tolist()
    colors = _joined(list(map(class_colors, track_ids or class_ids))).reshape(-1, 2, 3)
    if order == "bgr":
        colors = colors[..., ::-1].copy()
    fills = colors[:, 0]
    if detections.masks is not None:
        paint_masks(canvas, detections.masks, shown, fills, thickness)
    if detections.rotated_boxes is None:
        paint_outlines(canvas, boxes, colors, thickness)
        outlines = None
    else:
        outlines = convert_boxes(detections.rotated_boxes[shown], "cxcywhr", "corners")
        ends = outlines[:, [1, 2, 3, 0]]
        paint_strokes(canvas, outlines, ends, np.array(thickness / 2), fills[:, None])
    if detections.keypoints is not None and len(detections):
        poses = detections.keypoints[shown]
        paint_poses(canvas, poses, boxes, fills, skeleton, threshold, thickness, order == "bgr")

    height = line_height(size)
    if (show_labels or show_scores) and height <= shape[0]:
        anchors = boxes if outlines is None else corner_anchors(outlines, shape)
        names = detections.class_names.labels(class_ids) if show_labels else None
        scores = detections.scores[shown].tolist() if show_scores else None
        masks = _masks(class_ids, track_ids, names, scores, font_file, size, shape[1])
        widths = np.array([mask.width for mask in masks], np.int64).reshape(-1, 2)
        if font_size is None and _side(shape) < _THUMBNAIL_SIDE:
            covered = np.cumsum(widths.sum(axis=1)) * height / (shape[0] * shape[1])
            count = max(int(np.count_nonzero(covered <= _THUMBNAIL_SHARE)), 1)
            anchors, widths, masks = anchors[:count], widths[:count], masks[: 2 * count]
        corners = place_labels(anchors, widths.sum(axis=1), height, shape)
        coverage = _joined([mask.coverage for mask in masks])
        paint_labels(canvas, corners, widths, height, coverage, colors)
    return Image.fromarray(pixels) if isinstance(image, Image.Image) else pixels


def check_detections(detections: Any, shape: Shape) -> None:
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
    track_ids: list[int] | None,
    names: list[str] | None,
    scores: list[float] | None,
    font: FontFile,
    size: int,
    room: int,
) -> list[Mask]:
    """Each detection's name and then its score, together no wider than `room`."""
    masks: list[Mask] = []
    for row, class_id in enumerate(class_ids):
        if names and track_ids:
            name = track_mask(track_ids[row], names[row], class_id, font, size, room)
        else:
            name = name_mask(names[row], class_id, font, size, room) if names else BLANK
        score = score_mask(f"{scores[row]:.2f}", font, size) if scores else BLANK
        masks += name, score if name.width + score.width <= room else BLANK
    return masks


def _joined(parts: list[bytes]) -> Array:
    return np.frombuffer(bytearray().join(parts), np.uint8)
