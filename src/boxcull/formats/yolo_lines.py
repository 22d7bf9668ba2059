"""The lines of a YOLO text file: a class, coordinates from 0 to 1, and perhaps a score."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Floats, Shape
from boxcull.detections import Detections
from boxcull.formats.records import located, read_text
from boxcull.formats.yolo_folder import Description
from boxcull.geometry.conversion import convert_boxes
from boxcull.geometry.masks import Masks
from boxcull.geometry.rotated import to_points
from boxcull.limits import SIDE

# Boxes may stick out of the image, but coordinates beyond this are pixels or keypoints' flags.
_REACH = 1.99


class Line(NamedTuple):
    words: list[str]
    class_id: int
    box: list[float]  # xyxy.
    outline: Floats | None
    keypoints: Floats | None
    score: float | None


def read_lines(path: Path, about: Description) -> list[Line]:
    lines = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        if words := text.partition("#")[0].split():
            with located(path, f"line {number}"):
                lines.append(_read_line(words, about))
    if len({line.score is None for line in lines}) > 1:
        raise ValueError(f"{path}: only some lines end in a score, so one may be cut short")
    return lines


def _read_line(words: list[str], about: Description) -> Line:
    try:
        class_id, *values = map(float, words)
    except ValueError:
        raise ValueError(
            f"{' '.join(words)[:60]!r} is not a class id and coordinates: "
            "write numbers only, with decimal points, and spaces between them"
        ) from None
    if not class_id.is_integer() or class_id < 0 or not all(map(math.isfinite, values)):
        raise ValueError("a line is a class id from 0 up, and then finite numbers")
    if max(map(abs, values), default=0) > SIDE.most:
        raise ValueError("a number is far too large: coordinates must run from 0 to 1")
    if about.names and class_id not in about.names:
        raise ValueError(f"class {words[0]} is not among the {len(about.names)} names: add it")
    size = len(values) // 2 * 2
    if about.keypoint_shape:
        size = 4 + math.prod(about.keypoint_shape)
    if size < 4 or len(values) - size not in (0, 1):
        raise ValueError(
            f"there are {len(values)} numbers after the class, where {max(size, 4)} belong, "
            "and perhaps a score"
        )
    score = values.pop() if len(values) > size else None
    keypoints = outline = None
    if about.keypoint_shape:
        values, keypoints = values[:4], np.reshape(values[4:], about.keypoint_shape)
    if max(map(abs, values)) > _REACH and about.task is None:
        raise ValueError(
            "coordinates must run from 0 to 1: divide pixels by the image's width and height, "
            "or, if these are keypoints, give kpt_shape in data.yaml"
        )
    if score is not None and not 0 <= score <= 1.001 and about.task is None:
        raise ValueError(
            f"it ends in {words[-1]}, which is no score from 0 to 1: remove a track's id, or, if "
            "these are keypoints, give kpt_shape in data.yaml"
        )
    if len(values) == 4:
        x, y, width, height = values
        if width < 0 or height < 0:
            raise ValueError("the width or height is negative: write class, cx, cy, width, height")
        box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    else:
        outline = np.reshape(values, (-1, 2))
        box = [*outline.min(axis=0), *outline.max(axis=0)]
    return Line(words, int(class_id), box, outline, keypoints, score)


def as_rectangles(lines: list[Line], shape: Shape) -> Floats | None:
    """The lines as rotated boxes, if each has four corners that make one, to about a pixel."""
    if any(line.outline is None or len(line.outline) != 4 for line in lines):
        return None
    corners = np.array([line.outline for line in lines]).reshape(-1, 4, 2) * shape[::-1]
    a, b, c, d = np.moveaxis(corners @ np.array([1, 1j]), 1, 0)
    if (abs(a + c - b - d) > 2).any() or (abs(abs(c - a) - abs(d - b)) > 2).any():
        return None
    centre, along, across = (a + b + c + d) / 4, (b - a + c - d) / 2, (d - a + c - b) / 2
    return np.column_stack([centre.real, centre.imag, abs(along), abs(across), np.angle(along)])


def as_detections(
    lines: list[Line], about: Description, shape: Shape, rotated: bool, masks: bool
) -> Detections:
    size = np.array(shape[::-1], float)
    boxes = np.reshape([line.box for line in lines], (-1, 4)) * np.tile(size, 2)
    geometry: dict[str, Any] = {}
    if about.keypoint_shape:
        points = np.reshape([line.keypoints for line in lines], (-1, *about.keypoint_shape))
        points[..., :2] *= size
        geometry["keypoints"] = points
    elif rotated:
        geometry["rotated_boxes"] = as_rectangles(lines, shape)
    elif masks and any(line.outline is not None for line in lines):
        rings = [
            box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
            if line.outline is None
            else line.outline * size
            for line, box in zip(lines, boxes, strict=True)
        ]
        geometry["masks"] = Masks.from_polygons([[ring] for ring in rings], shape)
    return Detections(
        boxes,
        [1.0 if line.score is None else line.score for line in lines],
        [line.class_id for line in lines],
        class_names=about.names,
        image_shape=shape,
        **geometry,
    )


def spell(detections: Detections) -> list[dict[Any, Any]]:
    """Each detection's words by their place in the line, and then its "score"."""
    size = np.array((detections.image_shape or (1, 1))[::-1], float)
    rows: Any
    if detections.rotated_boxes is not None:
        rows = to_points(detections.rotated_boxes.astype(float)).reshape(-1, 4, 2) / size
    elif detections.masks is not None:
        pairs = zip(detections.masks.to_polygons(), detections.boxes, strict=True)
        rows = [_one_ring(rings, box) / size for rings, box in pairs]
    else:
        rows = convert_boxes(detections.boxes.astype(float), "xyxy", "cxcywh") / np.tile(size, 2)
        if detections.keypoints is not None:
            points = detections.keypoints.astype(float)
            points[..., :2] /= size
            rows = [np.append(box, each) for box, each in zip(rows, points, strict=True)]
    columns = detections.class_ids.tolist(), rows, detections.scores.tolist()
    return [
        dict(enumerate([class_id, *(f"{value:.9g}" for value in row.flat)])) | {"score": score}
        for class_id, row, score in zip(*columns, strict=True)
    ]


def _one_ring(rings: list[Floats], box: Floats) -> Floats:
    """A line holds one polygon, so a mask's parts and holes are tied by bridges of no width."""
    if not len(rings):
        return box[[0, 1, 2, 3, 0, 1]].reshape(3, 2)
    first, *others = rings
    return np.vstack([first, *(part for r in others for part in (first[:1], r, r[:1]))])
