"""What a head is asked, and what it answers."""

import abc
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from boxcull.arrays import Array, Floats, Indices, Shape
from boxcull.geometry.masks import Masks
from boxcull.geometry.transform import Transform


class Recipe(NamedTuple):
    """How a model wants its input. A value in the tensor is (pixel - mean) * scale."""

    # "corner" is a letterbox with all its padding right and below.
    resize: Literal["letterbox", "corner", "stretch"] = "letterbox"
    channel_order: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    scale: tuple[float, float, float] = (1 / 255, 1 / 255, 1 / 255)


class Request(NamedTuple):
    """The options that bear on decoding."""

    score_floor: float  # Only scores strictly above this are wanted.
    multi_label: bool
    normalized: bool | None
    input_shape: Shape | None


class Candidates(NamedTuple):
    """Detections before suppression, in the model's input pixels.

    Keypoints and masks are functions of the rows wanted, so that only survivors are decoded.
    """

    boxes: Floats  # (N, 4) xyxy.
    scores: Floats
    class_ids: Indices
    source_indices: Indices | None = None
    rotated_boxes: Floats | None = None  # (N, 5) cxcywhr; `boxes` then holds their bounds.
    keypoints: Callable[[Indices], Floats] | None = None
    # From the rows, their boxes in the image, and the way there; the masks are in the image.
    masks: Callable[[Indices, Floats, Transform], Masks] | None = None


class Head(abc.ABC):
    """Reads one family's outputs. Subclass it and pass an instance as `head=` to add your own."""

    @abc.abstractmethod
    def decode(self, outputs: Sequence[Array], request: Request) -> Candidates:
        """The candidates in one image's outputs, which are floats and have no batch axis."""

    name: str = "custom"
    """What `head=` calls it."""
    class_count: int | None = None
    """How many classes it tells apart, if that is known."""
    recipe: Recipe = Recipe()
    """The preprocessing that goes with it."""
    final: bool = False
    """Whether the model has removed duplicates itself, so that suppression is off by default."""
