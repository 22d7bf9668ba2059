"""Putting the pre- and post-processing inside an ONNX model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from boxcull.arrays import as_flag
from boxcull.detector import Detector, DetectorOptions
from boxcull.detector.record import KEY, Embedding
from boxcull.detector.sessions import Model, Network, Provider
from boxcull.embedding.assembling import assemble, load, serialized
from boxcull.embedding.checking import check
from boxcull.embedding.studying import study
from boxcull.formats.records import PathLike
from boxcull.formats.writing import check_outputs, write_atomically


def embed(
    model: Model,
    output: PathLike,
    *,
    preprocess: bool = True,
    threshold_inputs: bool = False,
    config: PathLike | None = None,
    providers: str | Sequence[Provider] | None = None,
    threads: int | None = None,
    input_quantization: tuple[float, int] | None = None,
    **options: Unpack[DetectorOptions],
) -> Embedding:
    """Write a model that answers with final detections: `boxes`, `scores` and `class_ids`.

    The new model is checked against `postprocess` first. What cannot be embedded exactly is a
    ValueError that says why.

    Args:
        model: The path of an .onnx file, its bytes, or "hf://owner/repo/file.onnx".
        output: The file to write.
        preprocess: Take `image`, uint8 RGB or RGBA pixels of any size, and answer in its pixels.
            Otherwise the model keeps its input, and answers in the input's pixels.
        threshold_inputs: Make `score_threshold` and `iou_threshold` required inputs.
        config, providers, threads, input_quantization, **options: As for `Detector`. Providers and
            threads are for the check.
    """
    preprocess = as_flag(preprocess, "preprocess")
    threshold_inputs = as_flag(threshold_inputs, "threshold_inputs")
    network = Network(model, providers, threads)
    if KEY in network.metadata:
        raise ValueError("this model is embedded already: embed the original export")
    original, files = load(network.content)
    check_outputs([Path(output)], files if config is None else [*files, Path(config)])
    detector = Detector(network, config=config, input_quantization=input_quantization, **options)
    subject = study(network, detector, preprocess, threshold_inputs)
    content = serialized(assemble(original, subject))
    check(content, original, subject, network)
    write_atomically(output, [content])
    return subject.record
