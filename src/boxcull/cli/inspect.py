"""`boxcull inspect`"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from cyclopts import Parameter

import boxcull
from boxcull.cli.flags import DetectorFlags
from boxcull.names import printable

if TYPE_CHECKING:
    from boxcull.detector.inspection import Inspection
    from boxcull.detector.record import Embedding

_LISTED_CLASSES = 10


def inspect(
    model: Annotated[str, Parameter(alias="-m", metavar="FILE")], **options: Unpack[DetectorFlags]
) -> None:
    """Show what a model is, and how detect would run it with the same flags.

    Args:
        model: The .onnx file, or hf://owner/repo/file.onnx.
    """
    found = boxcull.inspect_model(model, **options)
    for title, text in _lines(found):
        print(f"{title:<9}{printable(text)}", flush=True)
    if found.problem:
        raise ValueError(found.problem)


def _lines(found: "Inspection") -> Iterator[tuple[str, str]]:
    yield from (("input", str(tensor)) for tensor in found.inputs)
    yield from (("output", str(tensor)) for tensor in found.outputs)
    for key in ("description", "license"):
        if key in found.metadata:
            yield "about", found.metadata[key].strip()
    if found.recipe:
        names = list(found.class_names.values())
        listed = ", ".join(names[:_LISTED_CLASSES]) + ", ..." * (len(names) > _LISTED_CLASSES)
        count = len(names) or getattr(found.head, "class_count", None) or "not stated"
        yield "classes", f"{count}: {listed or 'pass --class-names to name them'}"
        if found.head:
            yield "head", f"{found.head.name}: {getattr(found.head, 'layout', '')}"
            yield "why", found.reason
        if found.embedding:
            yield from _embedding_lines(found.embedding)
        yield "resize", f"{found.recipe.resize} to {found.sizing}"
        mean, divisor = _numbers(found.recipe.mean), _numbers([1 / x for x in found.recipe.scale])
        yield "pixels", f"{found.recipe.channel_order.upper()}, minus {mean}, divided by {divisor}"


def _embedding_lines(record: "Embedding") -> Iterator[tuple[str, str]]:
    stages = "preprocessing, decoding and NMS" if record.preprocess else "decoding and NMS"
    yield "embedded", f"{stages} for a {record.head} head"
    score = "by class" if record.class_thresholds else f"{record.score_threshold:g}"
    rules = [f"score {score}", f"IoU {record.iou_threshold:g}"]
    rules.append("both as inputs" if record.threshold_inputs else "both fixed")
    rules.append("across classes" if record.class_agnostic else "within each class")
    if record.classes is not None:
        rules.append(f"only class ids {record.classes}")
    if record.max_detections is not None:
        rules.append(f"at most {record.max_detections}")
    yield "nms", ", ".join(rules)


def _numbers(values: Sequence[float]) -> str:
    texts = [f"{value:g}" for value in values]
    return texts[0] if len(set(texts)) == 1 else f"({', '.join(texts)})"
