"""An image in, Detections out, on ONNX Runtime."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping, Sequence, ValuesView
from pathlib import Path
from typing import Any, Self, Unpack, cast

import numpy as np

from boxcull.arrays import Array, Shape
from boxcull.detections import Detections
from boxcull.detector.sessions import Model, Provider, open_session, read_input, read_metadata
from boxcull.heads.metadata import options_from_metadata
from boxcull.media.images import (
    FILE_TYPES,
    ChannelOrder,
    ImageLike,
    check_channel_order,
    read_image,
)
from boxcull.names import ClassNames, as_class_names
from boxcull.options import DecodingOptions, check_options
from boxcull.postprocessing import check_decoding_options, postprocess_batch
from boxcull.preprocessing import Resize, check_resize, empty_batch, fill_input

# Larger batches gain little and make a long list of images cost memory without bound.
_OPEN_BATCH_SIZE = 8


class Detector:
    """A detection model in an ONNX file, as a function from an image to `Detections`.

    The input's size, type and layout and the class names are read from the model. One Detector
    can serve several threads, and it pickles as its model and options.

    Args:
        model: The path of an .onnx file, or its bytes.
        providers: ONNX Runtime's execution providers, best first, each a name or a
            (name, settings) pair. The CPU by default. One that cannot run is an error.
        threads: How many threads one run of the model uses. All cores by default.
        resize: "letterbox" or "stretch", as the model was trained.
        channel_order: The order of the channels in images that are given as arrays.
        **options: Those of `postprocess`, as defaults for every call.

    Attributes:
        input_shape: The (height, width) that the model is run at.
    """

    input_shape: Shape

    def __init__(
        self,
        model: Model,
        *,
        providers: str | Sequence[Provider] | None = None,
        threads: int | None = None,
        resize: Resize = "letterbox",
        channel_order: ChannelOrder = "bgr",
        **options: Unpack[DecodingOptions],
    ) -> None:
        check_resize(resize)
        check_channel_order(channel_order)
        given = _given(options)
        providers = [providers] if isinstance(providers, str) else list(providers or ())
        self._session = open_session(model, providers or ["CPUExecutionProvider"], threads)
        self._input = read_input(self._session)
        self._resize = resize
        self._channel_order = channel_order
        self._options = options_from_metadata(read_metadata(self._session)) | given
        self.input_shape = self._input.shape(given.get("input_shape"))
        check_decoding_options(self._options)
        # Absolute, since a copy may be unpickled in another working directory.
        self._model = model if isinstance(model, bytes) else Path(model).absolute()
        self._arguments: dict[str, Any] = {
            "providers": providers,
            "threads": threads,
            "resize": resize,
            "channel_order": channel_order,
            **given,
        }

    @functools.cached_property
    def class_names(self) -> ClassNames:
        """A name for each class id, as far as they are known: those that detections carry."""
        # Whether COCO's names apply depends on the class count, which only an output tells.
        given = as_class_names(self._options.get("class_names"))
        return given or self(np.zeros((1, 1, 3), np.uint8)).class_names

    def __call__(
        self,
        image: ImageLike,
        *,
        channel_order: ChannelOrder | None = None,
        **overrides: Unpack[DecodingOptions],
    ) -> Detections:
        """Detect in a path, a file's bytes, a PIL image or an array."""
        return self.detect_batch([image], channel_order=channel_order, **overrides)[0]

    def detect_batch(
        self,
        images: Iterable[ImageLike],
        *,
        channel_order: ChannelOrder | None = None,
        **overrides: Unpack[DecodingOptions],
    ) -> list[Detections]:
        """Detect in any number of images of any sizes, in batches that suit the model."""
        if isinstance(images, FILE_TYPES) or not isinstance(images, Iterable) or _is_one(images):
            raise TypeError("detect_batch takes a list of images: for one, call the detector")
        options = self._options | _given(overrides)
        shape = self._input.shape(options.get("input_shape"))
        remaining = iter(images)
        results: list[Detections] = []
        while group := list(
            itertools.islice(remaining, self._input.batch_size or _OPEN_BATCH_SIZE)
        ):
            results += self._detect(group, shape, channel_order or self._channel_order, options)
        return results

    def _detect(
        self,
        images: list[ImageLike],
        shape: Shape,
        channel_order: ChannelOrder,
        options: DecodingOptions,
    ) -> list[Detections]:
        count, layout = len(images), self._input.layout
        batch = empty_batch(self._input.batch_size or count, shape, layout, self._input.dtype)
        transforms = [
            fill_input(tensor, read_image(image, channel_order), self._resize, layout)
            for tensor, image in zip(batch, images, strict=False)
        ]
        batch[count:] = 0
        outputs = self._run(batch, shape)
        if count < len(batch):
            outputs = [output[:count] for output in outputs]
        return postprocess_batch(outputs, transforms, **options)

    def _run(self, batch: Array, shape: Shape) -> list[Array]:
        try:
            return cast(list[Array], self._session.run(None, {self._input.name: batch}))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            cure = "" if all(self._input.sides) else " (most need sides that are multiples of 32)"
            reason = " ".join(str(error).split())
            raise RuntimeError(
                f"the model failed on an input of {shape}{cure}: {reason}"
            ) from error

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        return functools.partial(type(self), self._model, **self._arguments), ()

    def __repr__(self) -> str:
        model = "<bytes>" if isinstance(self._model, bytes) else repr(str(self._model))
        return f"Detector({model}, input_shape={self.input_shape})"


def _given(options: DecodingOptions) -> DecodingOptions:
    """The options that were set, safe to use again and again."""
    check_options(options, DecodingOptions)
    given: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, Mapping):
            given[name] = dict(value)
        elif isinstance(value, list | Iterator | KeysView | ValuesView):
            given[name] = list(value)
        elif value is not None:
            given[name] = value
    return cast(DecodingOptions, given)


def _is_one(images: object) -> bool:
    """Whether this is one image's array, whose rows would pass for grey images."""
    shape: Sequence[int] = getattr(images, "shape", ())
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
