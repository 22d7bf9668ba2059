"""`boxcull embed`"""

from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Parameter

import boxcull
from boxcull.cli.flags import DetectorFlags
from boxcull.cli.notes import note


def embed(
    model: Annotated[str, Parameter(alias="-m", metavar="FILE")],
    *,
    output: Annotated[Path, Parameter(alias="-o", metavar="FILE")],
    preprocess: bool = True,
    threshold_inputs: Annotated[bool, Parameter(negative=())] = False,
    **options: Unpack[DetectorFlags],
) -> None:
    """Write a model that answers with final detections, on any ONNX Runtime.

    Args:
        model: The .onnx file, or hf://owner/repo/file.onnx.
        output: The .onnx file to write.
        preprocess: Take RGB or RGBA pixels of any size, or else keep the model's own input.
        threshold_inputs: Make the score and IoU thresholds inputs that each run must give.
    """
    record = boxcull.embed(
        model, output, preprocess=preprocess, threshold_inputs=threshold_inputs, **options
    )
    note(f"Wrote {output}, with its {record.head} head checked against postprocess")
