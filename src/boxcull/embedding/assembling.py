"""The original graph, with the new nodes on either side of it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.arrays import Floats
from boxcull.detector.record import IMAGE, KEY, THRESHOLDS, Embedding
from boxcull.embedding.after import Selection, add_postprocessing
from boxcull.embedding.before import add_preprocessing
from boxcull.embedding.graph import Builder, declared
from boxcull.embedding.studying import Subject
from boxcull.extras import requires

with requires("models"):
    import onnx
    from google.protobuf.message import DecodeError, EncodeError
    from onnx import compose, external_data_helper, helper, version_converter

_OLDEST_OPSET, _OLDEST_FORMAT = 13, 7
# Every name in the original gets this in front, so none can clash with a new one.
ORIGINAL = "model/"


def load(source: str | bytes) -> tuple[onnx.ModelProto, list[Path]]:
    """A model with all its weights, and the files that it came from."""
    files = [Path(source)] if isinstance(source, str) else []
    try:
        model = onnx.load_from_string(
            source if isinstance(source, bytes) else files[0].read_bytes()
        )
    except DecodeError:
        raise ValueError("cannot embed a model in ORT format: pass the .onnx file") from None
    if files:
        folder = files[0].parent
        for tensor in external_data_helper._get_all_tensors(model):
            files += [folder / at.value for at in tensor.external_data if at.key == "location"]
        try:
            external_data_helper.load_external_data_for_model(model, str(folder))
        except onnx.checker.ValidationError as error:
            raise ValueError(f"cannot read the model's external data: {error}") from None
    return model, files


def serialized(model: onnx.ModelProto) -> bytes:
    try:
        content: bytes = model.SerializeToString()
    except (ValueError, EncodeError):
        raise ValueError("cannot embed a model above 2 GB, the most that one file holds") from None
    return content


def assemble(original: onnx.ModelProto, subject: Subject) -> onnx.ModelProto:
    record, source = subject.record, subject.input
    model = compose.add_prefix(_with_recent_opset(original), ORIGINAL)
    graph, tensor = model.graph, ORIGINAL + source.name
    before, after = (Builder(_opset(model), f"boxcull/{side}/") for side in ("before", "after"))
    placement = None
    if record.preprocess:
        placement = add_preprocessing(
            before, IMAGE, record.input_shape, record.recipe, source.layout, source.dtype, tensor
        )
        inputs = [declared(IMAGE, np.uint8, ["height", "width", "channels"], "RGB or RGBA pixels")]
    else:
        before.Identity(source.name, outputs=tensor)
        inputs = [declared(source.name, source.dtype, _input_sizes(subject), "")]
    if record.threshold_inputs:
        score, iou = THRESHOLDS
        inputs += [declared(name, np.float32, [1], "from 0 to 1") for name in THRESHOLDS]
    else:
        score, iou = (after.constant([float(getattr(record, name))]) for name in THRESHOLDS)
    limit = record.max_detections
    selection = Selection(score, iou, _by_class(record), record.class_agnostic, limit)
    add_postprocessing(after, ORIGINAL + subject.output, subject.layout, selection, placement)

    _replace(graph.node, [*before.nodes, *graph.node, *after.nodes])
    _replace(graph.input, inputs)
    _replace(graph.output, _outputs(subject))
    graph.initializer.extend(before.constants + after.constants)
    names = json.dumps(subject.names.labels(range(record.class_count)))
    metadata = {entry.key: entry.value for entry in original.metadata_props}
    helper.set_model_props(model, metadata | {"names": names, KEY: record.to_json()})
    # In the oldest formats, each constant would have to be an input too.
    model.ir_version = max(model.ir_version, _OLDEST_FORMAT)
    return model


def _opset(model: onnx.ModelProto) -> int:
    return max(int(one.version) for one in model.opset_import if one.domain in ("", "ai.onnx"))


def _with_recent_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    if _opset(model) >= _OLDEST_OPSET:
        return model
    try:
        return version_converter.convert_version(model, _OLDEST_OPSET)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise ValueError(
            f"cannot embed this model of opset {_opset(model)}, which does not convert "
            f"({' '.join(str(error).split())}): export it with opset {_OLDEST_OPSET} or later"
        ) from None


def _input_sizes(subject: Subject) -> list[Any]:
    """Open sizes stay open, unless the boxes' units depend on them."""
    height, width = subject.input.sides
    sides: Any = (height or "height", width or "width")
    if subject.layout.units != "pixels":
        sides = subject.layout.input_shape
    return [1, 3, *sides] if subject.input.layout == "nchw" else [1, *sides, 3]


def _by_class(record: Embedding) -> Floats | None:
    if record.class_thresholds is None and record.classes is None:
        return None
    thresholds = np.array(record.class_thresholds or [0] * record.class_count, np.float32)
    if record.classes is not None:
        thresholds[~np.isin(np.arange(record.class_count), record.classes)] = np.inf
    return thresholds


def _outputs(subject: Subject) -> list[onnx.ValueInfoProto]:
    pixels = "in the image's pixels" if subject.record.preprocess else "in the input's pixels"
    outputs = [
        declared("boxes", np.float32, ["detections", 4], f"x1, y1, x2, y2 {pixels}"),
        declared("scores", np.float32, ["detections"], "best first"),
        declared("class_ids", np.int32, ["detections"], "places in the metadata's names"),
    ]
    if shape := subject.layout.keypoint_shape:
        outputs.append(declared("keypoints", np.float32, ["detections", *shape], f"x, y {pixels}"))
    return outputs


def _replace(field: Any, items: list[Any]) -> None:
    del field[:]
    field.extend(items)
