"""Where an image went inside a model's input, and the way back."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import Floats, Indices, Shape, ShapeLike, as_floats, as_rows, as_shape, like
from boxcull.jit import brief_kernel, inline, kernel

# Padding before the content, the content's length and the image's length, along one axis.
Axis = tuple[float, float, float]


@dataclass(frozen=True)
class Transform:
    """A resize to `content_shape`, placed at `offset` (top, left) in an input of `input_shape`.

    It records the whole pixels that were really used, so each axis has its own scale and the
    content's corners map back to the image's corners exactly. Shapes are (height, width).
    """

    image_shape: Shape
    input_shape: Shape
    content_shape: Shape
    offset: tuple[int, int] = (0, 0)

    def __post_init__(self) -> None:
        for name in ("image_shape", "input_shape", "content_shape"):
            object.__setattr__(self, name, as_shape(getattr(self, name), name))
        try:
            top, left = map(operator.index, self.offset)
        except (TypeError, ValueError):
            raise ValueError(
                f"offset must be (top, left) in whole pixels, not {self.offset!r}"
            ) from None
        spare = tuple(map(operator.sub, self.input_shape, self.content_shape))
        if not (0 <= top <= spare[0] and 0 <= left <= spare[1]):
            raise ValueError(
                f"content of shape {self.content_shape} at offset {(top, left)} does not fit in an "
                f"input of shape {self.input_shape}: offset is (top, left), shapes (height, width)"
            )
        object.__setattr__(self, "offset", (top, left))

    @classmethod
    def letterbox(
        cls, image_shape: ShapeLike, input_shape: ShapeLike, *, centered: bool = True
    ) -> Self:
        """Fit the image in, keeping its aspect. Padding goes around it, or else right and below."""
        height, width = as_shape(image_shape, "image_shape")
        rows, columns = as_shape(input_shape, "input_shape")
        scale = min(rows / height, columns / width)
        content = max(round(height * scale), 1), max(round(width * scale), 1)
        offset = ((rows - content[0]) // 2, (columns - content[1]) // 2) if centered else (0, 0)
        return cls((height, width), (rows, columns), content, offset)

    @classmethod
    def stretch(cls, image_shape: ShapeLike, input_shape: ShapeLike) -> Self:
        """Fill the input with the image, changing its aspect."""
        shape = as_shape(input_shape, "input_shape")
        return cls(as_shape(image_shape, "image_shape"), shape, shape)

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """The x axis and the y axis, in the form that kernels take."""
        y, x = (
            (float(padding), float(content), float(image))
            for padding, content, image in zip(
                self.offset, self.content_shape, self.image_shape, strict=True
            )
        )
        return x, y

    def points_to_image(self, points: ArrayLike) -> Any:
        """Map (..., 2) points, as x and y, from input pixels to image pixels."""
        given = as_floats(points, "points")
        if given.shape[-1:] != (2,):
            raise ValueError(f"points must have shape (..., 2), not {given.shape}")
        return like(self._to_image(given, clip=False), points)

    def boxes_to_image(self, boxes: ArrayLike, *, clip: bool = True) -> Any:
        """Map (N, 4) xyxy boxes from input pixels to image pixels, clipped to the image."""
        return like(self._to_image(as_rows(boxes, "boxes", 4), clip), boxes)

    def rotated_to_image(self, boxes: ArrayLike) -> Any:
        """Map (N, 5) cxcywhr boxes from input pixels to image pixels.

        A stretch shears a rotated box. The result then keeps its centre, its area, and the length
        and direction of its width.
        """
        given = as_rows(boxes, "boxes", 5)
        mapped = np.empty_like(given)
        _map_rotated(given, self.axes, mapped)
        return like(mapped, boxes)

    def boxes_to_input(self, boxes: ArrayLike) -> Any:
        """Map (N, 4) xyxy boxes from image pixels to input pixels."""
        given = as_rows(boxes, "boxes", 4)
        padding, content, image = np.array(self.axes * 2).T
        return like((given * content / image + padding).astype(given.dtype), boxes)

    def _to_image(self, coordinates: Floats, clip: bool) -> Floats:
        mapped = np.empty_like(coordinates)
        _map_pairs(coordinates.ravel(), self.axes, clip, mapped.ravel())
        return mapped


@inline
def to_image(coordinate: float, axis: Axis, clip: bool) -> float:
    padding, content, image = axis
    # In float64, and multiplied first, so that the content's edge lands on the image's edge.
    mapped = (coordinate - padding) * image / content
    if clip and mapped < 0.0:
        return 0.0
    return image if clip and mapped > image else mapped


@kernel
def _map_pairs(coordinates: Floats, axes: tuple[Axis, Axis], clip: bool, mapped: Floats) -> None:
    for index in range(len(coordinates)):
        mapped[index] = to_image(coordinates[index], axes[index & 1], clip)


@kernel
def _map_rotated(boxes: Floats, axes: tuple[Axis, Axis], mapped: Floats) -> None:
    gain_x, gain_y = axes[0][2] / axes[0][1], axes[1][2] / axes[1][1]
    for row in range(len(boxes)):
        angle = np.float64(boxes[row, 4])
        cosine, sine = math.cos(angle), math.sin(angle)
        gain = math.hypot(cosine * gain_x, sine * gain_y)
        mapped[row, 0] = to_image(boxes[row, 0], axes[0], False)
        mapped[row, 1] = to_image(boxes[row, 1], axes[1], False)
        mapped[row, 2] = boxes[row, 2] * gain
        mapped[row, 3] = boxes[row, 3] * (gain_x * gain_y / gain)
        mapped[row, 4] = angle + math.atan2(
            cosine * sine * (gain_y - gain_x), cosine**2 * gain_x + sine**2 * gain_y
        )


@brief_kernel
def restore_boxes(
    boxes: Floats, rows: Indices, axes: tuple[Axis, Axis] | None, restored: Floats
) -> int:
    """Map these rows to the image and clip them, until `restored` is full.

    Boxes left with no area are dropped. The others' rows move to the front of `rows`, and their
    number is returned.
    """
    count = 0
    for row in rows:
        if count == len(restored):
            break
        for column in range(4):
            value = boxes[row, column]
            restored[count, column] = (
                value if axes is None else to_image(value, axes[column & 1], True)
            )
        rows[count] = row
        count += restored[count, 0] < restored[count, 2] and restored[count, 1] < restored[count, 3]
    return count
