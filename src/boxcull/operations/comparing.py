"""The overlaps between two sets of Detections."""

from boxcull.arrays import Floats, as_flag
from boxcull.detections import Detections
from boxcull.geometry.keypoints import OKS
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
    compared = "keypoints" if isinstance(measure, OKS) else "rotated_boxes"
    if measure in ("mask", "mask_ios"):
        compared = "masks"
    if len(a) and len(b) and (getattr(a, compared) is None) != (getattr(b, compared) is None):
        raise ValueError(f"only one side has {compared}: give them to both")
    # Nothing else bears on the overlap, so nothing else need agree.
    both = Detections.concatenate(
        Detections._adopt(
            **{name: getattr(side, name) for name in ("boxes", "scores", "class_ids", compared)},
            class_names=NO_NAMES,
        )
        for side in (a, b)
    )
    return pairwise(shapes_for(both, measure, 0.0), len(a), as_flag(paired, "paired"))
