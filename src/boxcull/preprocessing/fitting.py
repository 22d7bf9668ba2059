"""Where an image goes in a model's input."""

import functools

from boxcull.arrays import Shape
from boxcull.geometry.transform import Transform
from boxcull.preprocessing.recipes import Resize

DETR_SHORTEST, DETR_LONGEST = 800, 1333


# Frames of one stream share a Transform, which costs more to build than to look up.
@functools.lru_cache(256)
def fit(image: Shape, shape: Shape, resize: Resize, strides: Shape | None = None) -> Transform:
    """With `strides`, the input shrinks by as many whole strides as would hold only padding."""
    if resize == "stretch":
        return Transform.stretch(image, shape)
    content = Transform.letterbox(image, shape).content_shape
    top, left = (
        (side - used) % stride
        for side, used, stride in zip(shape, content, strides or shape, strict=True)
    )
    offset = (top // 2, left // 2) if resize == "letterbox" else (0, 0)
    return Transform(image, (content[0] + top, content[1] + left), content, offset)


def detr_shape(image: Shape) -> Shape:
    """The size that DETR is trained at, which keeps the image's aspect."""
    short, long = sorted(image)
    if long * DETR_SHORTEST > short * DETR_LONGEST:
        sides = max(round(DETR_LONGEST * short / long), 1), DETR_LONGEST
    else:
        sides = DETR_SHORTEST, DETR_SHORTEST * long // short
    return sides if image[0] <= image[1] else (sides[1], sides[0])
