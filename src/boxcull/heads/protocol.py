"""What a head is asked, and what it answers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from boxcull.arrays import Array, Floats, Indices, Shape


class Request(NamedTuple):
    score_floor: float  # Only scores strictly above this are wanted.
    multi_label: bool
    normalized: bool | None
    input_shape: Shape | None


class Candidates(NamedTuple):
    boxes: Floats  # xyxy, in the model's input pixels.
    scores: Floats
    class_ids: Indices
    source_indices: Indices


class Head(Protocol):
    @property
    def class_count(self) -> int: ...

    def decode(self, outputs: Sequence[Array], request: Request) -> Candidates:
        """The candidates in one image's outputs, which have no batch axis."""
