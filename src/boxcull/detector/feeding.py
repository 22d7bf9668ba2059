"""Images to the batches that one model takes."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from boxcull.arrays import Array, Shape, ShapeLike
from boxcull.detector.inputs import ModelInput
from boxcull.geometry.transform import Transform
from boxcull.media.images import Picture
from boxcull.preprocessing.filling import empty_batch, fill_input
from boxcull.preprocessing.fitting import detr_shape, fit
from boxcull.preprocessing.recipes import Encoding

# Larger batches gain little and make a long list of images cost memory without bound.
OPEN_BATCH_SIZE = 8


class Batch(NamedTuple):
    """One run's tensors by input name, and a Transform for each image in them."""

    inputs: dict[str, Array]
    transforms: list[Transform]


class Feeder:
    """An image's size alone decides its input's, so that its neighbours cannot change a result."""

    def __init__(
        self, model: ModelInput, encoding: Encoding, head: object, requested: ShapeLike | None
    ) -> None:
        self.model, self.encoding = model, encoding
        self.shape = model.shape(requested)
        is_free = requested is None and model.sides == (None, None)
        pads = encoding.recipe.resize != "stretch"
        self.keeps_aspect = is_free and head == "detr" and not pads
        self.strides = (model.stride, model.stride) if is_free and pads else None

    def transform(self, image: Shape) -> Transform:
        shape = detr_shape(image) if self.keeps_aspect else self.shape
        return fit(image, shape, self.encoding.recipe.resize, self.strides)

    def batches(self, pictures: Iterable[Picture]) -> Iterator[Batch]:
        """In order. A batch ends where the input's size changes."""
        fitted = ((picture, self.transform(picture.pixels.shape[:2])) for picture in pictures)
        size = self.model.batch_size or OPEN_BATCH_SIZE
        for _, alike in itertools.groupby(fitted, lambda pair: pair[1].input_shape):
            while group := list(itertools.islice(alike, size)):
                yield self._batch(group)

    def _batch(self, group: list[tuple[Picture, Transform]]) -> Batch:
        model, shape = self.model, group[0][1].input_shape
        count = model.batch_size or len(group)
        tensor = empty_batch(count, shape, model.layout, self.encoding.dtype)
        for item, (picture, transform) in zip(tensor, group, strict=False):
            fill_input(item, picture, transform, model.layout, self.encoding)
        tensor[len(group) :] = 0
        inputs = {model.name: tensor}
        if model.mask:
            # All ones, since boxes are normalised to what the mask covers: the whole input.
            _, height, width = model.mask.fixed_sizes
            sizes = count, height or shape[0], width or shape[1]
            inputs[model.mask.name] = np.ones(sizes, model.mask.dtype)
        return Batch(inputs, [transform for _, transform in group])
