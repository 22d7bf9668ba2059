"""`boxcull nms`"""

import sys
from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Parameter

from boxcull.cli.flags import (
    RESULTS,
    BoxFormatName,
    DatasetFlag,
    FormatFlag,
    FormatName,
    SuppressionFlags,
    spelled,
)
from boxcull.cli.notes import counted, note
from boxcull.cli.values import files_behind, parse_class_names

# The measures that stay the same when an image is stretched, and so need no image sizes.
_SCALE_FREE = ("iou", "giou", "ios")


def nms(
    file: Annotated[Path, Parameter(name="FILE", allow_leading_hyphen=True)],
    /,
    *,
    input_format: Annotated[FormatName | None, Parameter(metavar="NAME")] = None,
    box_format: BoxFormatName | None = None,
    images: Annotated[Path | None, Parameter(metavar="FOLDER")] = None,
    class_names: Annotated[list[str] | None, spelled("A,B|FILE", parse_class_names)] = None,
    output: Annotated[
        str | None, Parameter(alias="-o", group=RESULTS, metavar="PATH", allow_leading_hyphen=True)
    ] = None,
    format: FormatFlag = None,
    dataset: DatasetFlag = None,
    **options: Unpack[SuppressionFlags],
) -> None:
    """Suppress saved detections, image by image, and answer in the same form.

    Args:
        file: JSON, JSON Lines, CSV, COCO, MOTChallenge text or a YOLO folder; - for standard input.
        input_format: The file's format, where its name and content do not tell.
        box_format: For {"label": [rows]}, and for a CSV file with the columns x, y, w, h.
        images: For a YOLO folder, its images (the "images" beside its "labels").
        class_names: A name for each class id, for a file that has none.
        output: Write to this file or folder, not to standard output.
    """
    from boxcull.cli.destinations import Output
    from boxcull.formats.files import as_dataset
    from boxcull.formats.protocol import Source
    from boxcull.formats.records import named
    from boxcull.formats.suppressing import suppress_records
    from boxcull.formats.table import FORMATS, format_to_read, format_to_write, require_use

    source = Source(file, images, as_dataset(dataset), box_format)
    if str(file) == "-":
        source.path, source.content = Path("standard input"), sys.stdin.buffer.read()
    given = format_to_read(source, input_format)
    if format is None and output not in (None, "-") and not _is_like(Path(output), file, given):
        wanted = format_to_write(output, None)
    else:
        wanted = format or given
    require_use([given], images=images, box_format=box_format)
    require_use([given, wanted], dataset=dataset)
    is_folder = FORMATS[wanted].kind == "folder" and (wanted != given or file.is_dir())
    target = Output(output or "-", wanted, is_folder)
    target.check([], [file, *filter(None, [dataset]), *files_behind({"class_names": class_names})])

    overlap = options.get("overlap") or "iou"
    source.masks = wanted != given or overlap in ("mask", "mask_ios")
    source.pixels = wanted != given or overlap not in _SCALE_FREE
    document = FORMATS[given].read(source)
    if class_names is not None:
        document = document._replace(records=named(document.records, class_names))
    kept = suppress_records(document.records, options)
    # A dataset that is given for a dataset asks for its ids.
    if wanted == given and not (given == "coco" and dataset):
        target.put(document.answer(kept))
    else:
        pairs = zip(document.records, kept, strict=True)
        records = (record._replace(detections=each.detections) for record, each in pairs)
        target.write(records, source.dataset if "dataset" in FORMATS[wanted].takes else None)
        if document.extras:
            note(f"Left out, since {wanted} has no place for it: {', '.join(document.extras)}")
    before = counted(sum(len(record.detections) for record in document.records), "detection")
    after = sum(len(each.rows) for each in kept)
    where = "" if output in (None, "-") else f", and wrote {output}"
    unit = "frame" if any(record.frame is not None for record in document.records) else "image"
    note(f"Kept {after:,} of {before} in {counted(len(kept), unit)}{where}")
    for line in document.notes:
        note(line)


def _is_like(output: Path, file: Path, format: str) -> bool:
    """Whether the output's name asks for no other format than the file's."""
    suffix = output.suffix.lower()
    if output.is_dir() or not suffix:
        return format == "yolo"
    if suffix == ".json":
        return format in ("json", "coco", "coco-results", "plain")
    return suffix == file.suffix.lower()
