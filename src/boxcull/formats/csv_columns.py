"""What the names in a CSV file's header mean."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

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
_CLASS = (
    "classid classidx classindex categoryid labelid class cls classes label labels classname "
    "labelname classlabel categoryname category name"
)
_IMAGE_NAME = (
    "path imagepath filepath imgpath image img file filename imagename imgname imagefile "
    "imagefilename imageurl photo picture"
)
_IMAGE_KEY = (
    "imageid imgid imageindex frame frameid frameidx frameindex framenumber frameno video videoid "
    "videoname camera cameraid page"
)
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
    return [at for alias in aliases.split() for at, name in enumerate(names) if name == alias]


def find_box(header: Sequence[str]) -> tuple[str | None, list[list[int]]] | None:
    for box_format, roles in _LAYOUTS:
        if all(places := [_places(header, aliases) for aliases in roles]):
            return box_format, places
    return None


def read_header(header: Sequence[str], box_format: str | None) -> Columns:
    def only(places: list[int]) -> int:
        if len(places) > 1:
            raise ValueError(
                f"{header[places[0]]!r} and {header[places[1]]!r} mean the same: rename one"
            )
        return places[0]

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
    if named == "cxcywh" and not box_format and (angles := _places(header, _ANGLE)):
        raise ValueError(
            f"{header[angles[0]]!r} suggests rotated boxes: give those in a column rotated_box, "
            'as [cx, cy, width, height, radians], or pass box_format="cxcywh" for upright ones'
        )
    if not (scores := _places(header, _SCORE)):
        raise ValueError("no column holds the scores: name one score or confidence")
    classes = _places(header, _CLASS)
    images = _places(header, f"{_IMAGE_NAME} {_IMAGE_KEY}")
    for at in classes + images:
        only(_places(header, _plain(header[at])))
    shape = [_places(header, _plain(name)) for name in SHAPE]
    own = tuple(header[: len(OWN)]) == OWN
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
