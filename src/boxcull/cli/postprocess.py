"""`boxcull postprocess`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from cyclopts import Parameter

import boxcull
from boxcull.cli.explaining import Explainer, ExplainFlag
from boxcull.cli.failures import UsageError
from boxcull.cli.flags import (
    DatasetFlag,
    DecodingFlags,
    DrawFlag,
    FontFlag,
    FormatFlag,
    OutputFlag,
    Resize,
)
from boxcull.cli.notes import counted, note
from boxcull.cli.values import files_behind

if TYPE_CHECKING:
    from boxcull.arrays import Array

_IN_WORDS = {
    "letterbox": "a centred letterbox",
    "corner": "a letterbox padded right and below",
    "stretch": "a stretch",
}


def postprocess(
    tensor: Annotated[Path, Parameter(name="TENSOR")],
    /,
    *,
    images: Annotated[list[Path] | None, Parameter(name="--image", metavar="PHOTO")] = None,
    resize: Resize | None = None,
    output: OutputFlag = None,
    format: FormatFlag = None,
    dataset: DatasetFlag = None,
    draw: DrawFlag = None,
    explain: ExplainFlag = None,
    font: FontFlag = None,
    **options: Unpack[DecodingFlags],
) -> None:
    """Decode a model's raw output that was saved with NumPy.

    Args:
        tensor: The output, in a .npy or .npz file.
        images: The photo that the model saw, for boxes in its pixels. Repeat it for a batch.
        resize: How the photo was fitted to the model's input (as the head's family does it).
    """
    images = images or []
    if resize and not images:
        raise UsageError("--resize needs the photo that was resized: add --image PHOTO")
    from boxcull.cli.destinations import Destinations, Result
    from boxcull.formats.tensors import read_outputs
    from boxcull.heads.outputs import each_image, one_image, wanted_outputs

    inputs = [tensor, *files_behind(options)]
    explainer = None if explain is None else Explainer(explain, draw, font, images, inputs)
    destinations = Destinations(
        output,
        draw,
        None if explainer and draw is None else font,
        images=images,
        other_inputs=inputs,
        format=format,
        dataset=dataset,
    )
    by_name = read_outputs(tensor)
    arrays = [by_name[name] for name in wanted_outputs(list(by_name))]
    is_batch = one_image(arrays, first_of_many=True)[0].ndim < arrays[0].ndim
    count = len(arrays[0]) if is_batch else 1
    if images and len(images) != count:
        raise ValueError(
            f"{tensor} holds the output for {counted(count, 'image')}, not {len(images)}: "
            "give --image once for each, in the same order"
        )
    transforms = _transforms(arrays, images, resize, options) if images else None
    if explainer and transforms:
        found = [
            explainer.save(boxcull.explain(outputs, transform, **options), path)
            for outputs, transform, path in zip(
                each_image(arrays) if count > 1 else [arrays], transforms, images, strict=True
            )
        ]
    elif count == 1:
        found = [boxcull.postprocess(arrays, transforms[0] if transforms else None, **options)]
    else:
        found = boxcull.postprocess_batch(arrays, transforms, **options)
    if images:
        results = [Result(str(path), each, path) for path, each in zip(images, found, strict=True)]
    else:
        note("Boxes are in the pixels of the model's input: --image PHOTO maps them to a photo.")
        results = [
            Result(f"{tensor}[{index}]" if count > 1 else str(tensor), each)
            for index, each in enumerate(found)
        ]
    destinations.deliver(results)


def _transforms(
    arrays: "list[Array]", images: list[Path], resize: Resize | None, options: DecodingFlags
) -> "list[boxcull.Transform]":
    """What must have been done to each photo. The file does not tell, so say what is assumed."""
    from boxcull.arrays import as_shape
    from boxcull.media.images import image_shape
    from boxcull.postprocessing import infer_input_shape, recognise
    from boxcull.preprocessing.fitting import fit

    given, head = options.get("input_shape"), recognise(arrays, **options).head
    fitting = resize or head.recipe.resize
    if (
        not given
        and fitting == head.recipe.resize == "stretch"
        and options.get("normalized") is None
    ):
        # These heads' boxes are fractions of the image, whatever size it was stretched to.
        note("Assuming a stretch with no padding (if not, pass --resize and --input-shape).")
        return [fit(shape, shape, fitting) for shape in map(image_shape, images)]
    shape = as_shape(given, "input_shape") if given else infer_input_shape(arrays, **options)
    transforms = [fit(image_shape(path), shape, fitting) for path in images]
    how = _IN_WORDS[fitting]
    unset = [flag for flag, value in (("--resize", resize), ("--input-shape", given)) if not value]
    cure = f" (if not, pass {' or '.join(unset)})" if unset else ""
    note(f"Assuming {how} to an input {shape[0]} high and {shape[1]} wide{cure}.")
    return transforms
