"""Raw model output in, Detections out."""

import operator
from collections.abc import Iterable, Iterator
from types import NoneType
from typing import Any, NamedTuple, Unpack

from numpy import ndarray

from boxcull.arrays import Array, Shape
from boxcull.detections import Detections
from boxcull.geometry.transform import Transform
from boxcull.heads.outputs import each_image, one_image
from boxcull.heads.protocol import Head
from boxcull.heads.quantized import as_real
from boxcull.heads.reading import Reading
from boxcull.names import ClassNames
from boxcull.options import DecodingOptions, check_options
from boxcull.postprocessing.finishing import finish
from boxcull.postprocessing.planning import Steps, check_decoding_options, given_names, plan
from boxcull.threads import shares, side_by_side, spans

__all__ = [
    "check_decoding_options",
    "infer_input_shape",
    "postprocess",
    "postprocess_batch",
    "recognise",
    "settle",
]

_VALUES_A_THREAD = 1_400_000
_shape_of = operator.attrgetter("shape")


def postprocess(
    output: Any, transform: Transform | None = None, **options: Unpack[DecodingOptions]
) -> Detections:
    """Turn one image's raw output into final detections, best first.

    Args:
        output: An array or tensor such as (1, 84, 8400), or the list that a runtime gives.
        transform: From `preprocess`. Without it, boxes are in the model's input pixels, unclipped.
        **options: See `DecodingOptions`.
    """
    return _postprocess(one_image(output), transform, options)


def postprocess_batch(
    outputs: Any,
    transforms: Iterable[Transform | None] | Transform | None = None,
    **options: Unpack[DecodingOptions],
) -> list[Detections]:
    """`postprocess` for each image of a batch.

    Args:
        outputs: An array such as (B, 84, 8400), the list that a runtime gives for a batch, or a
            list with one image's output in each place.
        transforms: One for each image, or one for all.
        **options: See `DecodingOptions`.
    """
    check_options(options, DecodingOptions)
    images = each_image(outputs)
    shared = transforms is None or isinstance(transforms, Transform)
    each: list[Any] = [transforms] * len(images) if shared else list(transforms)  # type: ignore[arg-type]
    if len(each) != len(images):
        raise ValueError(f"there are {len(each)} transforms for a batch of {len(images)} images")
    options["class_names"] = given_names(options) or None
    if isinstance(classes := options.get("classes"), Iterator):
        options["classes"] = list(classes)

    batch = outputs[0] if type(outputs) is list and len(outputs) == 1 else outputs
    steps = _shared_steps(batch, each, options)

    def run(span: tuple[int, int]) -> list[Detections]:
        if not (steps and steps.direct):
            return [_postprocess(images[at], each[at], options) for at in range(*span)]
        part = slice(*span)
        return [
            found if isinstance(found, Detections) else finish(found, steps, transform)
            for found, transform in zip(
                steps.direct.each(batch[part], each[part]), each[part], strict=True
            )
        ]

    # A caller's own head need not be safe to share among threads.
    values = 0 if isinstance(options.get("head"), Head) else sum(image[0].size for image in images)
    parts = side_by_side(run, spans(len(images), shares(values, _VALUES_A_THREAD)))
    return [found for part in parts for found in part]


class Recognition(NamedTuple):
    head: Head
    class_names: ClassNames
    by_values: bool  # Whether it took the values, and not just the shapes and the options.


def recognise(output: Any, **options: Unpack[DecodingOptions]) -> Recognition:
    """The head that `postprocess` would use for this output. A batch is judged by its first."""
    outputs = one_image(output, first_of_many=True)
    planned = plan(tuple(map(_shape_of, outputs)), None, dict(options))
    real = as_real(outputs, planned.quantization)
    steps = planned.steps_for(real)
    head = steps.head
    if options.get("head") is None and isinstance(head, Reading):
        head = head.variant(real)
    return Recognition(head, steps.names, planned.settled is None)


def infer_input_shape(output: Any, **options: Unpack[DecodingOptions]) -> Shape:
    """The model's input, as far as an output's shapes imply it."""
    head = recognise(output, **options).head
    shape = head.implied_input() if isinstance(head, Reading) else None
    if shape is None:
        raise ValueError("the output does not tell the size of the model's input: pass input_shape")
    return shape


def _postprocess(outputs: list[Array], transform: Transform | None, options: Any) -> Detections:
    outputs, steps = settle(outputs, transform, options)
    if steps.direct and steps.direct.takes(outputs[0]):
        found = steps.direct.one(outputs[0], transform)
        return found if isinstance(found, Detections) else finish(found, steps, transform)
    return finish(steps.head.decode(outputs, steps.request), steps, transform)


def _shared_steps(batch: Any, transforms: list[Any], options: Any) -> Steps | None:
    """The steps for every image, if the batch is one array that can go the direct way."""
    if type(batch) is not ndarray or batch.ndim != 3:
        return None
    if set(map(type, transforms)) not in ({Transform}, {NoneType}):
        return None
    input_shapes = {transform and transform.input_shape for transform in transforms}
    if len(input_shapes) > 1:
        return None
    planned = plan((batch.shape[1:],), input_shapes.pop(), options)
    steps = None if planned.quantization else planned.settled
    return steps if steps and steps.direct and steps.direct.takes(batch) else None


def settle(
    outputs: list[Array], transform: Transform | None, options: Any
) -> tuple[list[Array], Steps]:
    """One image's outputs as its head takes them, and the steps that the options ask for."""
    if transform is not None and not isinstance(transform, Transform):
        raise TypeError(
            f"transform must be a Transform, not {type(transform).__name__}: take it from "
            "preprocess, or make it with Transform.letterbox(image.shape, input_shape)"
        )
    input_shape = None if transform is None else transform.input_shape
    planned = plan(tuple(map(_shape_of, outputs)), input_shape, options)
    if planned.quantization or len(outputs) > 1 or outputs[0].dtype.kind != "f":
        outputs = as_real(outputs, planned.quantization)
    steps = planned.settled or planned.steps_for(outputs)
    if not isinstance(steps.head, Reading):
        outputs = [output[...] for output in outputs]
    return outputs, steps
