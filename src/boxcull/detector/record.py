"""What an embedded model says about itself: JSON under one key of its metadata.

Files outlive releases. A field keeps its meaning, a new one needs a default, and the version goes
up only for a change that an older reader must not overlook.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from boxcull.arrays import Shape, as_shape
from boxcull.heads.protocol import Recipe

KEY, VERSION = "boxcull", 1
IMAGE = "image"
THRESHOLDS = ("score_threshold", "iou_threshold")


class Embedding(NamedTuple):
    """How a model was embedded."""

    head: str  # The original's.
    class_count: int
    preprocess: bool
    input_shape: Shape
    recipe: Recipe
    threshold_inputs: bool
    score_threshold: float  # With threshold inputs, these two are the values to start from.
    iou_threshold: float
    class_thresholds: list[float] | None  # Also to be exceeded, by class id.
    classes: list[int] | None
    class_agnostic: bool
    max_detections: int | None
    input_quantization: tuple[float, int] | None = None

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **self._asdict(), "recipe": self.recipe._asdict()})


def read_embedding(metadata: Mapping[str, str]) -> Embedding | None:
    """None for a model that is not embedded."""
    if KEY not in metadata:
        return None
    try:
        fields: dict[str, Any] = json.loads(metadata[KEY])
        if fields["version"] <= VERSION:
            recipe = fields["recipe"]
            fields["input_shape"] = as_shape(fields["input_shape"], "input_shape")
            fields["recipe"] = Recipe(
                recipe["resize"], recipe["channel_order"], *_tuples(recipe, "mean", "scale")
            )
            return Embedding(**{key: fields[key] for key in Embedding._fields if key in fields})
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"the model's {KEY!r} metadata is damaged: embed the original model again"
        ) from None
    raise ValueError("this model was embedded by a later release of boxcull: upgrade boxcull")


def _tuples(fields: Mapping[str, Any], *keys: str) -> list[Any]:
    return [tuple(fields[key]) for key in keys]
