"""`boxcull detect`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Parameter

import boxcull
from boxcull.cli.explaining import Explainer, ExplainFlag
from boxcull.cli.failures import FAILED, describe
from boxcull.cli.flags import DatasetFlag, DetectorFlags, DrawFlag, FontFlag, FormatFlag, OutputFlag
from boxcull.cli.notes import note
from boxcull.cli.values import files_behind


def detect(
    images: Annotated[list[Path], Parameter(name="IMAGE")],
    /,
    *,
    model: Annotated[str, Parameter(alias="-m", metavar="FILE")],
    output: OutputFlag = None,
    format: FormatFlag = None,
    dataset: DatasetFlag = None,
    draw: DrawFlag = None,
    explain: ExplainFlag = None,
    font: FontFlag = None,
    **options: Unpack[DetectorFlags],
) -> int:
    """Find objects in images with an ONNX model.

    Args:
        images: The image files, one or more.
        model: The .onnx file, or hf://owner/repo/file.onnx.
    """
    from boxcull.cli.destinations import Destinations, Result
    from boxcull.media.images import read_image

    paths = list(dict.fromkeys(images))
    inputs = [Path(model), *files_behind(options)]
    explainer = None if explain is None else Explainer(explain, draw, font, paths, inputs)
    destinations = Destinations(
        output,
        draw,
        None if explainer and draw is None else font,
        images=paths,
        other_inputs=inputs,
        format=format,
        dataset=dataset,
    )
    detector = boxcull.Detector(model, **options)
    skipped = []

    def results() -> Iterator[Result]:
        for path in paths:
            try:
                image = read_image(path).copy_as("bgr")
            except (OSError, ValueError) as error:
                if len(paths) == 1:
                    raise
                note(f"skipped: {describe(error)}")
                skipped.append(path)
                continue
            if explainer:
                found = explainer.save(boxcull.explain(detector, image), path, image)
            else:
                found = detector(image)
            yield Result(str(path), found, path, image)
        if len(skipped) == len(paths):
            raise ValueError(f"none of the {len(paths)} images could be read")

    destinations.deliver(results())
    if skipped:
        note(f"error: {len(skipped)} of {len(paths)} images could not be read, and were skipped")
    return FAILED if skipped else 0
