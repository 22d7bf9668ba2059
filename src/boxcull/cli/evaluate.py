"""`boxcull evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from cyclopts import Parameter

import boxcull
from boxcull.cli.failures import UsageError
from boxcull.cli.figures import HEADINGS, LABELS, cells, decimals, print_figures, print_json, typed
from boxcull.cli.flags import BoxFormatName, DetectorFlags, FormatName
from boxcull.cli.notes import counted, note
from boxcull.cli.progress import tracked
from boxcull.cli.views import ViewFlags
from boxcull.names import printable
from boxcull.options import DecodingOptions

if TYPE_CHECKING:
    from boxcull.evaluation.report import Evaluation, Figures


def evaluate(
    images: Annotated[list[Path] | None, Parameter(name="IMAGES")] = None,
    /,
    *,
    labels: Annotated[Path, LABELS],
    model: Annotated[str | None, Parameter(alias="-m", metavar="FILE")] = None,
    detections: Annotated[Path | None, Parameter(alias="-d", metavar="PATH")] = None,
    format: Annotated[FormatName | None, Parameter(metavar="NAME")] = None,
    dataset: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    box_format: BoxFormatName | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
    views: ViewFlags | None = None,
    **options: Unpack[DetectorFlags],
) -> None:
    """Measure a model, or saved detections, against labels: mAP, precision, recall and F1.

    Args:
        images: Image files, or folders of them. Saved detections can do without.
        model: The .onnx file, or hf://owner/repo/file.onnx.
        detections: Saved detections, in place of a model.
        format: The saved detections' format, where their name and content do not tell.
        dataset: For COCO results beside YOLO labels, the COCO dataset that names their ids.
        box_format: For saved detections in a CSV file with the columns x, y, w, h.
        json: Print JSON in place of the table.
    """
    if (model is None) == (detections is None):
        raise UsageError("give one thing to measure: --model FILE, or --detections PATH")
    reading: dict[str, Any] = {"format": format, "dataset": dataset, "box_format": box_format}
    views = views or ViewFlags()
    if model is not None:
        if not images:
            raise UsageError("a model needs images to look at: name the files, or their folder")
        wanted, inner = views.split(options)
        detector, wrap = boxcull.Detector(model, **inner), wanted.around if wanted else None
        result = boxcull.evaluate(
            detector, images, labels=labels, wrap=wrap, progress=tracked, **reading
        )
    else:
        viewing = {
            name for name, value in vars(views).items() if value is not getattr(ViewFlags, name)
        }
        if running := viewing | (options.keys() - DecodingOptions.__annotations__):
            flag = running.pop().replace("_", "-")
            raise UsageError(f"--{flag} is for a model, not saved detections: leave it out")
        given: Any = reading | options
        result = boxcull.evaluate(str(detections), images or None, labels=labels, **given)
    if json:
        print_json(result.to_dict())
    else:
        _print(result)
    for line in result.notes:
        note(line)


def _print(result: "Evaluation") -> None:
    def row(name: str, figures: "Figures") -> list[str]:
        masks = decimals(figures.masks.map, figures.masks.map50) if figures.masks else []
        return [name, f"{figures.objects:,}", f"{figures.detections:,}", *cells(figures), *masks]

    classes = sorted(result.by_class.items(), key=lambda pair: -pair[1].objects)
    masks = ("mask mAP", "mask mAP50") if result.masks else ()
    # The total comes last, where a long table leaves it in sight.
    rows = [*(row(*pair) for pair in classes), row("all classes", result)]
    print_figures(("class", "objects", "found", *HEADINGS, *masks), rows)
    low = result.map_score_threshold
    print(
        f"\n{counted(result.images, 'image')}. Precision, recall and F1 are at scores above "
        f"{printable(typed(result.score_threshold))}, matched at IoU 0.5.\n"
        f"mAP is at {'any saved score' if low is None else f'scores above {low:g}'}, "
        "over IoU 0.5 to 0.95; mAP50 at IoU 0.5."
    )
