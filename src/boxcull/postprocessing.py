"""Raw model output in, Detections out."""

import functools
import operator
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Unpack

import numpy as np

from boxcull.arrays import Array, Shape, as_flag, as_shape
from boxcull.detections import Detections
from boxcull.geometry.boxes import all_ordinary, as_corners
from boxcull.geometry.overlap import KINDS, box_shapes
from boxcull.geometry.transform import Transform, restore_boxes
from boxcull.heads.coco import COCO_NAMES
from boxcull.heads.identify import check_head, identify
from boxcull.heads.outputs import each_image, one_image
from boxcull.heads.protocol import Candidates, Request
from boxcull.heads.yolo import Yolo
from boxcull.names import ClassNames, as_class_names
from boxcull.options import DecodingOptions, check_options
from boxcull.rules import Rules, choose, lowest, read_rules
from boxcull.suppression.averaging import mean_boxes
from boxcull.suppression.methods import MatrixNMS, SoftNMS

DEFAULT_SCORE = 0.25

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
    options["class_names"] = _given_names(options) or None
    if isinstance(classes := options.get("classes"), Iterator):
        options["classes"] = list(classes)
    return [_postprocess(*pair, options) for pair in zip(images, each, strict=True)]


def infer_input_shape(output: Any, **options: Unpack[DecodingOptions]) -> Shape:
    """The square input that an output's anchor count implies. A batch is judged by its first."""
    shapes = tuple(map(_shape_of, one_image(output, first_of_many=True)))
    head = identify(shapes, options.get("head"), len(_given_names(options)) or None, None)
    shape = head.square_input()
    if shape is None:
        raise ValueError(
            f"{head.anchors} anchors do not tell the size of the model's input: pass input_shape"
        )
    return shape


def check_decoding_options(options: DecodingOptions) -> None:
    """Raise now for whatever is wrong with the options, as far as that shows without an output."""
    check_options(options, DecodingOptions)
    check_head(options.get("head"))
    names = _given_names(options)
    read_rules(options, names or COCO_NAMES, len(names) or sys.maxsize)
    _request(options, 0.0, _input_shape(options, None))


class _Plan(NamedTuple):
    """All that follows from the options and the shapes, before any value is read."""

    head: Yolo
    names: ClassNames
    rules: Rules
    request: Request


def _make_plan(
    shapes: tuple[tuple[int, ...], ...],
    transform_input: Shape | None,
    **options: Unpack[DecodingOptions],
) -> _Plan:
    check_options(options, DecodingOptions)
    input_shape = _input_shape(options, transform_input)
    names = _given_names(options)
    head = identify(shapes, options.get("head"), len(names) or None, input_shape)
    if not names and head.class_count == len(COCO_NAMES):
        names = COCO_NAMES
    rules = read_rules(options, names, head.class_count, DEFAULT_SCORE)
    if rules.overlap not in KINDS:
        raise ValueError("this head gives boxes alone, so overlap= must be a measure for boxes")
    return _Plan(head, names, rules, _request(options, lowest(rules.score_threshold), input_shape))


# Planning costs more than suppressing a usual image's boxes, and a stream repeats its options.
_cached_plan = functools.lru_cache(maxsize=64, typed=True)(_make_plan)
_IMMUTABLE = frozenset({float, int, bool, str, type(None), ClassNames, SoftNMS, MatrixNMS})


def _postprocess(outputs: list[Array], transform: Transform | None, options: Any) -> Detections:
    if transform is not None and not isinstance(transform, Transform):
        raise TypeError(
            f"transform must be a Transform, not {type(transform).__name__}: take it from "
            "preprocess, or make it with Transform.letterbox(image.shape, input_shape)"
        )
    plan = _cached_plan if _IMMUTABLE.issuperset(map(type, options.values())) else _make_plan
    head, names, rules, request = plan(
        tuple(map(_shape_of, outputs)),
        None if transform is None else transform.input_shape,
        **options,
    )
    candidates = head.decode(outputs, request)
    boxes, scores, class_ids, sources = candidates
    if not all_ordinary(boxes):
        boxes = _widened(candidates)
    shapes = box_shapes(boxes, rules.overlap)  # type: ignore[arg-type]
    rows, scores, leaders = choose(rules, shapes, scores, class_ids, request.score_floor)
    if leaders is not None:
        boxes[rows] = mean_boxes(boxes, scores, leaders, rows)
    restored = np.empty((min(len(rows), rules.max_detections), 4), boxes.dtype)
    count = restore_boxes(boxes, rows, None if transform is None else transform.axes, restored)
    rows = rows[:count]
    return Detections._adopt(
        boxes=restored[:count],
        scores=scores[rows],
        class_ids=class_ids[rows],
        source_indices=sources[rows],
        class_names=names,
        image_shape=None if transform is None else transform.image_shape,
    )


def _given_names(options: Any) -> ClassNames:
    names = as_class_names(options.get("class_names"))
    if not names.count_from_zero:
        raise ValueError(f"class_names must name each id from 0 to {len(names) - 1}, with no gaps")
    return names


def _input_shape(options: Any, transform_input: Shape | None) -> Shape | None:
    given = options.get("input_shape")
    shape = None if given is None else as_shape(given, "input_shape")
    if shape and transform_input and shape != transform_input:
        raise ValueError(f"input_shape is {shape}, but the transform's is {transform_input}")
    return shape or transform_input


def _request(options: Any, floor: float, input_shape: Shape | None) -> Request:
    normalized = options.get("normalized")
    return Request(
        floor,
        as_flag(options.get("multi_label"), "multi_label"),
        None if normalized is None else as_flag(normalized, "normalized"),
        input_shape,
    )


def _widened(candidates: Candidates) -> Array:
    finite = np.isfinite(candidates.boxes).all(axis=1)
    if not finite.all():
        raise ValueError(
            f"output has NaN or infinity in the box of anchor "
            f"{candidates.source_indices[finite.argmin()]}: check the model's input, and for a "
            "float16 model, that nothing overflows"
        )
    return as_corners(candidates.boxes, "output", "xyxy", False)
