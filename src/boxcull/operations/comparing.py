"""The overlaps between two sets of Detections."""

from boxcull.arrays import Floats, as_flag
from boxcull.detections import Detections
from boxcull.geometry.pairwise import pairwise
from boxcull.names import NO_NAMES
from boxcull.operations.inputs import require_detections, shapes_for
from boxcull.options import Overlap
from boxcull.rules import read_overlap


def pairwise_overlap(
    a: Detections, b: Detections, *, overlap: Overlap = "iou", paired: bool = False
) -> Floats:
    """The (N, M) overlaps of two sets of detections, whatever their classes; (N,) if paired.

    `overlap` is as in `suppress`, so this compares boxes, rotated boxes, masks or keypoints.
    """
    measure = read_overlap(overlap)
    for side in (a, b):
        require_detections(side, "pairwise_overlap", "iou")
    if len(a) and len(b) and (a.rotated_boxes is None) != (b.rotated_boxes is None):
        raise ValueError("only one side has rotated boxes: give both rotated_boxes, or neither")
    # Neither names nor the image's size bear on an overlap, so they need not agree.
    both = Detections.concatenate(
        Detections._adopt(**side._columns(), class_names=NO_NAMES) for side in (a, b)
    )
    return pairwise(shapes_for(both, measure, 0.0), len(a), as_flag(paired, "paired"))
