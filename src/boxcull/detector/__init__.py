"""An image in, Detections out, on ONNX Runtime."""

import copy
import functools
from collections.abc import (
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
    Sized,
    ValuesView,
)
from pathlib import Path
from typing import Any, Self, Unpack, cast

import numpy as np

from boxcull.arrays import Array, Shape
from boxcull.concurrency import in_groups, in_threads
from boxcull.detections import Detections
from boxcull.detector.embedded import Embedded
from boxcull.detector.feeding import Batch, Feeder
from boxcull.detector.inputs import read_input
from boxcull.detector.record import Embedding, read_embedding
from boxcull.detector.sessions import Model, Network, Provider
from boxcull.detector.streaming import Pace, pace_of, require_several, snapshots
from boxcull.formats.records import PathLike
from boxcull.formats.settings import overridden, read_settings
from boxcull.geometry.transform import Transform
from boxcull.heads.families import check_head
from boxcull.heads.metadata import options_from_metadata
from boxcull.heads.protocol import Head, Recipe
from boxcull.heads.tasks import Pose
from boxcull.media.images import (
    ChannelOrder,
    ImageLike,
    check_channel_order,
    read_image,
)
from boxcull.names import ClassNames, as_class_names
from boxcull.options import DecodingOptions, check_options
from boxcull.postprocessing import Recognition, check_decoding_options, postprocess, recognise
from boxcull.preprocessing.recipes import RecipeOptions, encoding_for


class DetectorOptions(DecodingOptions, RecipeOptions, total=False):
    """Those of `postprocess`, and the overrides of `preprocess`."""


class Detector:
    """A detection model in an ONNX file, as a function from an image to `Detections`.

    The head, its preprocessing, the input's size, type and layout and the class names follow from
    the model. One Detector can serve several threads, and it pickles as its model and options.

    Args:
        model: The path of an .onnx file, its bytes, or "hf://owner/repo/file.onnx".
        config: A TOML file of options, such as `tune` writes. Arguments override it.
        providers: ONNX Runtime's execution providers, best first, each a name or a
            (name, settings) pair. The CPU by default. One that cannot run is an error.
        threads: How many threads a call, or a `stream`, runs the model on. All cores by default.
        channel_order: The order of the channels in images that are given as arrays.
        input_quantization: The (scale, zero_point) of an integer input.
        **options: `resize`, `model_channel_order`, `mean` and `scale`, as for `preprocess`; and
            those of `postprocess`, as defaults for every call.

    Attributes:
        head: The head's name, or the caller's own `Head`.
        recipe: The preprocessing in use.
        input_shape: The (height, width) that the model is run at. With dynamic sizes, each
            image's input follows its aspect.
        embedding: How the model was embedded, if `embed` wrote it.
    """

    head: str | Head
    recipe: Recipe
    input_shape: Shape
    embedding: Embedding | None
    _embedded: Embedded | None = None

    def __init__(
        self,
        model: Model | Network,
        *,
        config: PathLike | None = None,
        providers: str | Sequence[Provider] | None = None,
        threads: int | None = None,
        channel_order: ChannelOrder = "bgr",
        input_quantization: tuple[float, int] | None = None,
        **options: Unpack[DetectorOptions],
    ) -> None:
        check_channel_order(channel_order)
        arguments = options | {"input_quantization": input_quantization}
        settings = overridden({} if config is None else read_settings(config), arguments)
        input_quantization = settings.pop("input_quantization", None)
        given = _given(settings, DetectorOptions)
        self._arguments: dict[str, Any] = given | {
            "channel_order": channel_order,
            "input_quantization": input_quantization,
        }
        self._overrides: Any = {
            name: given.pop(name) for name in RecipeOptions.__annotations__ if name in given
        }
        self._network = model if isinstance(model, Network) else Network(model, providers, threads)
        self.embedding = read_embedding(self._network.metadata)
        if self.embedding:
            self._embedded = Embedded(self._network, self.embedding).given(self.options)
            self._feeder, self._input = self._embedded.feeder, self._embedded.feeder.model
            self._options: dict[str, Any] = _given(self._embedded.options, DecodingOptions)
            self.head, self.recipe = self.embedding.head, self.embedding.recipe
            self.input_shape = self.embedding.input_shape
            return
        self._input = read_input(self._network.inputs, self._network.metadata)
        self._declared = options_from_metadata(self._network.metadata)
        self._options = {**self._declared, **given}
        check_decoding_options(cast(DecodingOptions, self._options))
        if "head" not in self._options:
            # Settled once, so that no image's values have to be judged, or can be misjudged.
            head = self._recognition.head
            self._options["head"] = head.name
            if isinstance(task := getattr(head, "task", None), Pose):
                self._options["keypoint_shape"] = task.shape
        self.head = cast(str | Head, check_head(self._options["head"]))
        self._feeder = self._feeder_for(self._options)
        self.recipe, self.input_shape = self._feeder.encoding.recipe, self._feeder.shape

    @property
    def model(self) -> Path | bytes:
        """The model's file on this disk, or its bytes if it was given as those."""
        content = self._network.content
        return content if isinstance(content, bytes) else Path(content)

    @property
    def channel_order(self) -> ChannelOrder:
        """Of the arrays that it takes."""
        return cast(ChannelOrder, self._arguments["channel_order"])

    @functools.cached_property
    def class_names(self) -> ClassNames:
        """A name for each class id, as far as they are known: those that detections carry."""
        # Whether COCO's names apply depends on the class count, which only an output tells.
        return as_class_names(self._options.get("class_names")) or self._recognition.class_names

    @property
    def options(self) -> dict[str, Any]:
        """The options that it was given, from a settings file too."""
        given = self._arguments | {"channel_order": None}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def decoding_options(self) -> dict[str, Any]:
        """Those that it passes to `postprocess`, with what follows from the model."""
        return dict(self._options)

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
        given = _given(overrides, DecodingOptions)
        if self._embedded and given:
            twin = copy.copy(self)
            twin._embedded = self._embedded.given(given)
            return twin.detect_batch(images, channel_order=channel_order)
        head, shape = given.get("head"), given.get("input_shape")
        batches = self.preprocess(images, channel_order=channel_order, head=head, input_shape=shape)
        return [
            self.postprocess(outputs, transform, **given)
            for batch in batches
            for outputs, transform in zip(self.infer(batch), batch.transforms, strict=True)
        ]

    def stream(
        self,
        images: Iterable[ImageLike],
        *,
        channel_order: ChannelOrder | None = None,
        **overrides: Unpack[DecodingOptions],
    ) -> Generator[Detections, None, None]:
        """Detect in images as they come, several at a time, and answer in their order.

        It reads only a few images ahead, so the iterable may be endless, and may reuse one array.
        """
        order, given = channel_order or self.channel_order, _given(overrides, DecodingOptions)
        groups = in_groups(snapshots(images, order), self.pace.batch_size)

        def results() -> Generator[Detections, None, None]:
            lone = isinstance(images, Sized) and len(images) <= self.pace.batch_size
            detector = self if lone else self.for_threads()
            detect = functools.partial(detector.detect_batch, channel_order=order, **given)
            for found in in_threads(detect, groups, self.pace.runs):
                yield from found

        return results()

    @property
    def pace(self) -> Pace:
        """How many runs `stream` keeps going, and how many images it gives to each."""
        return pace_of(self._network, self._input.batch_size)

    def for_threads(self) -> Self:
        """A twin for several threads to share: on the CPU, each run stays on its caller's."""
        twin = copy.copy(self)
        twin._network = self._network.single_threaded
        return twin

    def preprocess(
        self,
        images: Iterable[ImageLike],
        *,
        channel_order: ChannelOrder | None = None,
        head: str | Head | None = None,
        input_shape: int | Sequence[int] | None = None,
    ) -> Iterator[Batch]:
        """The first stage: the images in order, as batches that are made when asked for."""
        require_several(images)
        feeder, order = self._feeder, channel_order or self._arguments["channel_order"]
        changes = _given({"head": head, "input_shape": input_shape}, DecodingOptions)
        if self._embedded:
            return self._embedded.given(changes).batches(read_image(x, order) for x in images)
        if changes:
            feeder = self._feeder_for(self._options | changes)
        return feeder.batches(read_image(image, order) for image in images)

    def infer(self, batch: Batch) -> list[list[Array]]:
        """The second stage: for each image, the model's raw outputs, as a batch of one."""
        try:
            outputs = self._network.run(batch.inputs)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            cure = " (most need an input_shape that is a multiple of 32 or 64)"
            raise RuntimeError(
                f"the model failed on an input of {batch.transforms[0].input_shape}"
                f"{'' if all(self._input.sides) else cure}: {' '.join(str(error).split())}"
            ) from error
        size = self._input.batch_size or len(batch.inputs[self._input.name])
        if size == 1:
            return [outputs]
        if any(np.shape(output)[:1] != (size,) for output in outputs):
            raise ValueError(
                f"the model's outputs have no axis for its batch of {size} images: "
                "export it with a batch of 1"
            )
        return [[output[n : n + 1] for output in outputs] for n in range(len(batch.transforms))]

    def postprocess(
        self, outputs: Sequence[Array], transform: Transform, **overrides: Unpack[DecodingOptions]
    ) -> Detections:
        """The last stage: one image's raw outputs to detections. It leaves them as they are."""
        if self._embedded:
            given = _given(overrides, DecodingOptions)
            return self._embedded.given(given, has_run=True).detections(outputs, transform)
        options = self._options | _given(overrides, DecodingOptions) if overrides else self._options
        if "input_shape" in options and "input_shape" not in overrides:
            options = options | {"input_shape": None}  # The transform has the one that was used.
        return postprocess(outputs, transform, **options)

    def _feeder_for(self, options: Mapping[str, Any]) -> Feeder:
        head, option = check_head(options.get("head")), "input_quantization"
        steps = self._arguments[option]
        encoding = encoding_for(head, self._input.dtype, steps, self._overrides, option)
        return Feeder(self._input, encoding, head, options.get("input_shape"))

    @functools.cached_property
    def _recognition(self) -> Recognition:
        """What one run on a test pattern shows."""
        feeder = self._feeder_for(self._options)
        # Faint blocks: a blank image makes every anchor answer alike, and vivid ones can drive a
        # model far outside the values that it gives for photos.
        blocks = np.random.default_rng(0).integers(106, 123, (8, 8, 3), np.uint8)
        rows, columns = (np.arange(side) * len(blocks) // side for side in feeder.shape)
        (batch,) = feeder.batches([read_image(blocks[rows[:, None], columns])])
        options: Any = self._options | {"input_shape": batch.transforms[0].input_shape}
        (outputs,) = self.infer(batch)
        try:
            return recognise(outputs, **options)
        except ValueError:
            if "head" in options or any(np.squeeze(output).ndim > 1 for output in outputs):
                raise
        raise ValueError(
            "the model gives one row of numbers for an image, as a classifier does, so it is not "
            "an object detector: export a detection model"
        )

    def __copy__(self) -> Self:
        """It shares the loaded model, which `__reduce__` would load again."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        arguments: dict[str, Any] = self._network.settings | self._arguments
        return functools.partial(type(self), self._network.source, **arguments), ()

    def __repr__(self) -> str:
        source = self._network.source
        model = "<bytes>" if isinstance(source, bytes) else repr(str(source))
        return f"Detector({model}, head={self.head!r}, input_shape={self.input_shape})"


def _given(options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """The options that were set, safe to use again and again, in forms that a plan is kept for."""
    check_options(options, kind)
    given: dict[str, Any] = {}
    for name, value in options.items():
        if value is None:
            continue
        if name == "class_names":
            value = as_class_names(value)
        elif isinstance(value, Mapping):
            value = dict(value)
        elif isinstance(value, np.ndarray):
            value = value.tolist()
        elif isinstance(value, list | range | Iterator | Set | ValuesView):
            value = list(value)
        given[name] = value
    return given
