"""`boxcull bench`"""

import json
from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Parameter, validators

import boxcull
from boxcull.cli.flags import DetectorFlags
from boxcull.cli.notes import counted

_Count = Annotated[int, Parameter(metavar="N", validator=validators.Number(gte=1))]


def bench(
    image: Annotated[Path, Parameter(name="IMAGE")],
    /,
    *,
    model: Annotated[str, Parameter(alias="-m", metavar="FILE")],
    runs: _Count = 50,
    warmup: _Count = 5,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    **options: Unpack[DetectorFlags],
) -> None:
    """Time preprocessing, inference and postprocessing on one image.

    Args:
        image: The image file. Reading it is not timed.
        model: The .onnx file, or hf://owner/repo/file.onnx.
        runs: How many runs are timed.
        warmup: How many untimed runs come first.
        as_json: Print JSON in place of the table.
    """
    result = boxcull.bench(boxcull.Detector(model, **options), image, runs=runs, warmup=warmup)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
        return
    headings = "".join(f"{name:>11}" for name in ("mean", "std dev", "median", "95th pct"))
    print(f"{'milliseconds':<12}{headings}{'share':>9}")
    for stage, (*times, share) in result.stages.items():
        print(f"{stage:<12}{''.join(f'{time:11.3f}' for time in times)}{share:9.1%}")
    height, width = result.input_shape
    print(
        f"{result.frames_per_second:,.1f} frames a second over {counted(runs, 'run')}, with an "
        f"input of {height}x{width} and {counted(result.detection_count, 'detection')}"
    )
