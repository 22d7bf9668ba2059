"""What the names in a CSV file's header mean."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from boxcull.formats.yolo_folder import IMAGE_SUFFIXES

# What boxcull writes first. The rest follow where the detections have them.
OWN = ("image_id", "path", "x1", "y1", "x2", "y2", "score", "class_id", "label")
SHAPE = ("image_height", "image_width")
MOMENT = ("frame", "time")
OPTIONAL = {
    "source_indices": "source_index",
    "track_ids": "track_id",
    "rotated_boxes": "rotated_box",
    "keypoints": "keypoints",
    "masks": "mask",
}

_LEFT, _TOP = "x1 xmin minx left xleft xtl x0", "y1 ymin miny top ytop ytl y0"
_SIZE = "width w", "height h"
# Corners come before sizes, because beside them "width" and "height" are the image's.
_LAYOUTS = (
    ("xyxy", ("x0", "y0", "x1", "y1")),
    ("xyxy", (_LEFT, _TOP, "x2 xmax maxx right xright xbr", "y2 ymax maxy bottom ybottom ybr")),
    ("xywh", (_LEFT, _TOP, *_SIZE)),
    (
        "cxcywh",
        ("cx xc xcenter xcentre centerx centrex", "cy yc ycenter ycentre centery centrey", *_SIZE),
    ),
    (None, ("x", "y", *_SIZE)),
)
_SCORE = "score scores confidence conf probability prob confidencescore detectionscore"

# A name is a noun with words around it. Each space parts two patterns, the likelier first.
_ID = "(id|idx|index|no|nr|num|number)"
_SORT = "(class(es)?|cls|labels?|category|cat)"
_PREDICTED = "(pred|predicted|prediction|det|detected|detection|obj|object|top|top1|best)"
_PREDICTED_CLASS = f"{_PREDICTED}+{_SORT}+({_ID}|name)? {_SORT}+({_ID}|name)?{_PREDICTED}"
_CLASS = f"class{_ID} {_SORT}{_ID} class(es)?|cls labels? {_SORT}+name {_SORT}+"
_STILL = "(image|img|im|photo|picture|pic|frame)"
_SERIES = "(video|vid|movie|clip|sequence|seq|camera|cam|page|slide|slice|scene)"
# Words that mean the class only in a file that has no plainer one.
_KIND = (
    f"(?!{_STILL}|{_SERIES}|file|source|model|data|shape|geom|gt|true|ground|actual|num|nclass)"
    f".*(class|label|category|species|taxon|type|kind|tag)({_ID}|name)? {_PREDICTED}+(name)?"
)
_SOURCE = "(source|src|input|orig|original|full|rel|relative|abs|absolute|base)?"
_FILE = "(file|f?path|f?name|url|uri|stem)"
_IMAGE_NAME = (
    f"{_SOURCE}(?!frame){_STILL}?(file|f)?path {_SOURCE}(?!frame){_STILL} "
    f"{_SOURCE}{_STILL}{_FILE}+ (?!name$|stem$){_SOURCE}{_FILE}+"
)
_IMAGE_KEY = f"{_SOURCE}({_STILL}|file){_ID} frame(count)? {_SOURCE}{_SERIES}({_ID}|{_FILE}+)?"
_TIME = (
    f"({_STILL}|{_SERIES}|capture)?(date|time|timestamp|datetime|timecode|pts|ts|t|seconds?|secs?)"
    "(s|ms|us|ns|m?secs?|seconds|utc)?"
)
# Files that may belong to one detection, or lie within one image.
_PART = ".*(crop|mask|thumb|chip|patch|tile|out|save).*"
_THIRD_CORNER = "x3 xtr", "y3 ytr"
_ROTATED = "give those in a column rotated_box, as [cx, cy, width, height, radians]"
_ANGLE = "angle theta rotation r"


class Columns(NamedTuple):
    """Places in the header."""

    box: list[int]
    box_format: Any
    score: int
    classes: list[int]  # The likeliest first.
    images: list[int]  # Together they tell the images apart. The likeliest name first.
    shape: list[int]
    optional: dict[str, int]  # By the field of Detections.
    own: bool
    moment: list[int]  # The frame and its time.


def _plain(name: str) -> str:
    """Without case, units, separators, or a word such as "bbox_" before it."""
    words = re.sub(r"\(.*\)|\[.*\]|[\W_]px$", "", name.casefold().strip())
    return re.sub(r"^(bbox|box|bb)|[\W_]", "", words)


def _places(header: Sequence[str], aliases: str) -> list[int]:
    names = [_plain(name) for name in header]
    found = (
        at
        for alias in aliases.split()
        for at, name in enumerate(names)
        if re.fullmatch(alias, name)
    )
    return list(dict.fromkeys(found))


def _class_columns(
    header: Sequence[str], row: Sequence[str | None], taken: list[int], own: bool
) -> list[int]:
    plain = _CLASS if own else f"{_PREDICTED_CLASS} {_CLASS}"
    is_plain = bool(_places(header, plain))
    # Numbers under a bare "detection" or "obj" count rows or are scores; under "pred" they are ids.
    predictions = _places(header, "pred(icted|iction)?")
    numbers = [
        at
        for at, cell in enumerate(row)
        if at in _places(header, f"{_PREDICTED}+")
        and re.fullmatch(r"[-+.,\deE]*\d", text := (cell or "").strip())
        and not (at in predictions and re.fullmatch(r"\d+([.,]0*)?", text))
    ]
    named = _places(header, f"{plain if is_plain else _KIND} name")
    classes = [at for at in named if at not in taken + numbers]
    ids = set(_places(header, f".*{_ID}")).intersection(classes)
    for rivals in () if is_plain else (ids, set(classes) - ids):
        if len(rivals) > 1:
            names = " or ".join(repr(header[at]) for at in sorted(rivals))
            raise ValueError(f'{names} may be the class: name one column "class"')
    return classes


def _image_columns(header: Sequence[str], row: Sequence[str | None]) -> list[int]:
    suffixes = tuple(IMAGE_SUFFIXES)
    photos = [at for at, cell in enumerate(row) if (cell or "").strip().lower().endswith(suffixes)]
    others = _places(header, f"{_PART} {_PREDICTED_CLASS} {_CLASS}")
    names = _places(header, _IMAGE_NAME) or [at for at in photos if at not in others][:1]
    images = list(dict.fromkeys(names + _places(header, _IMAGE_KEY)))
    # Beside a photo or a frame, a time may be that of writing each row.
    is_settled = {*photos, *_places(header, f"{_STILL}{_ID}|frame")}.intersection(images)
    return images if is_settled else images + _places(header, _TIME)


def find_box(header: Sequence[str]) -> tuple[str | None, list[list[int]]] | None:
    for box_format, roles in _LAYOUTS:
        if all(places := [_places(header, aliases) for aliases in roles]):
            return box_format, places
    return None


def read_header(
    header: Sequence[str], first_row: Sequence[str | None], box_format: str | None
) -> Columns:
    def only(places: list[int]) -> int:
        if len(places) > 1:
            raise ValueError(
                f"{header[places[0]]!r} and {header[places[1]]!r} mean the same: rename one"
            )
        return places[0]

    if all(corner := [_places(header, aliases) for aliases in _THIRD_CORNER]):
        raise ValueError(
            f"{header[corner[0][0]]!r} suggests the four corners of rotated boxes: {_ROTATED}, "
            "and in place of the corners their bounds xmin, ymin, xmax, ymax"
        )
    named, places = find_box(header) or (None, [])
    box = [only(each) for each in places]
    names = ", ".join(header[at].strip() for at in box)
    if named is None and box_format not in ("xywh", "cxcywh"):
        raise ValueError(
            f"{names} may start at a box's top left or at its centre: "
            'pass box_format="xywh" or box_format="cxcywh"'
        )
    if named and box_format not in (None, named):
        raise ValueError(f"the columns {names} are {named}, not {box_format}: rename them")
    if named != "xyxy" and not box_format and (angles := _places(header, _ANGLE)):
        raise ValueError(
            f"{header[angles[0]]!r} suggests rotated boxes: {_ROTATED}, "
            f'or pass box_format="{named}" for upright ones'
        )
    if not (scores := _places(header, _SCORE)):
        raise ValueError("no column holds the scores: name one score or confidence")
    own = tuple(header[: len(OWN)]) == OWN
    images = _image_columns(header, first_row)
    classes = _class_columns(header, first_row, box + images, own)
    for at in classes + images:
        only(_places(header, _plain(header[at])) or [at])
    shape = [_places(header, _plain(name)) for name in SHAPE]
    # In other people's files, these names may stand for anything.
    wanted = OPTIONAL if own else {"rotated_boxes": OPTIONAL["rotated_boxes"]}
    return Columns(
        box,
        named or box_format,
        only(scores),
        classes,
        images,
        [only(each) for each in shape] if all(shape) else [],
        {field: header.index(name) for field, name in wanted.items() if name in header},
        own,
        [header.index(name) for name in MOMENT if own and MOMENT[0] in header and name in header],
    )
