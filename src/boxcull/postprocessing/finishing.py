"""From a head's candidates to detections: suppress in the input's pixels, then map to the image."""

from typing import Any

import numpy as np

from boxcull.arrays import (
    NO_LIMIT,
    Indices,
    as_ids,
    as_rows,
    as_scores,
    require_finite,
)
from boxcull.detections import Detections
from boxcull.geometry.boxes import all_ordinary, as_corners
from boxcull.geometry.keypoints import OKS, as_keypoints
from boxcull.geometry.overlap import KINDS, box_shapes
from boxcull.geometry.rotated import as_rotated, bounds_of, rotated_shapes
from boxcull.geometry.transform import Transform, restore_boxes
from boxcull.heads.protocol import Candidates
from boxcull.heads.reading import Reading
from boxcull.operations.suppressing import apply_rules
from boxcull.postprocessing.planning import Steps
from boxcull.rules import choose


def ready(
    found: Candidates, steps: Steps, transform: Transform | None
) -> tuple[Candidates, Transform | None]:
    """The candidates that are sound, and the transform that `finish` needs for them."""
    head, request = steps.head, steps.request
    if not isinstance(head, Reading):
        found = _checked(found, request.score_floor)
    if not all_ordinary(found.boxes):
        found = _mended(found)
    if found.masks and transform is None:
        shape = head.input_shape(request) if isinstance(head, Reading) else request.input_shape
        if shape is None:
            raise ValueError("masks need the size of the model's input: pass input_shape")
        transform = Transform.stretch(shape, shape)
    return found, transform


def finish(found: Candidates, steps: Steps, transform: Transform | None) -> Detections:
    _, names, rules, request, _ = steps
    found, transform = ready(found, steps, transform)
    boxes, scores, class_ids, sources, rotated, keypoints, masks = found
    if rules.overlap in KINDS and rules.method != "merge":
        if rotated is None or rules.method == "none":
            shapes = box_shapes(boxes, rules.overlap)  # type: ignore[arg-type]
        else:
            shapes = rotated_shapes(as_rotated(rotated, "rotated_boxes"), rules.overlap)  # type: ignore[arg-type]
        rows, scores, _ = choose(rules, shapes, scores, class_ids, request.score_floor)
    else:
        rows, (boxes, scores, _, _, rotated, keypoints, _) = _suppress_in_full(
            found, steps, transform
        )
    columns: dict[str, Any] = {}
    axes = None if transform is None else transform.axes
    restored = np.empty((min(len(rows), rules.max_detections), 4), boxes.dtype)
    count = restore_boxes(boxes, rows, axes, restored)
    rows, restored = rows[:count], restored[:count]
    if rotated is not None:
        turned = rotated.take(rows, axis=0)
        columns["rotated_boxes"] = (
            turned if transform is None else transform.rotated_to_image(turned)
        )
    if keypoints:
        points = as_keypoints(keypoints(rows), count).copy()
        if transform is not None:
            points[..., :2] = transform.points_to_image(points[..., :2])
            require_finite(points, "keypoints")
        columns["keypoints"] = points
    if masks:
        columns["masks"] = masks(rows, restored, transform)  # type: ignore[arg-type]
    return Detections._adopt(
        boxes=restored,
        scores=scores[rows],
        class_ids=class_ids[rows],
        source_indices=sources[rows],  # type: ignore[index]
        class_names=names,
        image_shape=None if transform is None else transform.image_shape,
        **columns,
    )


def as_compared(found: Candidates, steps: Steps, transform: Transform | None) -> Detections:
    """The candidates as suppression sees them, each with its row as its source index."""
    rules, everyone = steps.rules, np.arange(len(found.scores))
    columns: dict[str, Any] = {"rotated_boxes": found.rotated_boxes}
    if isinstance(rules.overlap, OKS) and not found.keypoints:
        raise ValueError('overlap="oks" compares keypoints, but this head gives none')
    if found.keypoints and (isinstance(rules.overlap, OKS) or rules.method == "merge"):
        columns["keypoints"] = as_keypoints(found.keypoints(everyone), len(everyone))
    if rules.overlap in ("mask", "mask_ios"):
        if not (found.masks and transform):
            raise ValueError(f'overlap="{rules.overlap}" compares masks, but this head gives none')
        columns["masks"] = found.masks(everyone, transform.boxes_to_image(found.boxes), transform)
    return Detections._adopt(
        boxes=found.boxes.copy(),
        scores=found.scores.copy(),
        class_ids=found.class_ids.copy(),
        source_indices=everyone,
        class_names=steps.names,
        **columns,
    )


def _suppress_in_full(
    found: Candidates, steps: Steps, transform: Transform | None
) -> tuple[Indices, Candidates]:
    """For measures and methods that need more than upright boxes, or that change the geometry."""
    staged = as_compared(found, steps, transform)
    kept = apply_rules(steps.rules._replace(max_detections=NO_LIMIT), staged)
    rows = np.array(kept.source_indices)

    def by_row(name: str) -> Any:
        if getattr(staged, name) is None:
            return None
        column = getattr(staged, name).copy()
        column[rows] = getattr(kept, name)
        return column

    points = by_row("keypoints")
    return rows, found._replace(
        boxes=by_row("boxes"),
        scores=by_row("scores"),
        rotated_boxes=by_row("rotated_boxes"),
        keypoints=found.keypoints if points is None else points.__getitem__,
    )


def _checked(found: Candidates, score_floor: float) -> Candidates:
    """What a caller's own head gave, as the kernels need it."""
    if not isinstance(found, Candidates):
        raise TypeError(f"a head's decode must return Candidates, not {type(found).__name__}")
    boxes = as_rows(found.boxes, "the head's boxes", 4)
    scores = as_scores(found.scores, len(boxes), "the head's scores")
    require_finite(scores, "the head's scores")
    sources = np.arange(len(boxes)) if found.source_indices is None else found.source_indices
    found = found._replace(
        boxes=boxes,
        scores=scores,
        class_ids=as_ids(found.class_ids, len(boxes), "the head's class_ids"),
        source_indices=as_ids(sources, len(boxes), "the head's source_indices"),
    )
    if found.rotated_boxes is not None:
        rotated = as_rotated(found.rotated_boxes, "the head's rotated_boxes")
        if len(rotated) != len(boxes):
            raise ValueError(f"the head gave {len(rotated)} rotated_boxes for {len(boxes)} boxes")
        found = found._replace(boxes=bounds_of(rotated), rotated_boxes=rotated)
    return _subset(found, np.flatnonzero(scores > score_floor))


def _mended(found: Candidates) -> Candidates:
    """Without the boxes that are inside out, and in a precision that holds the rest."""
    finite = np.isfinite(found.boxes).all(axis=1)
    if found.source_indices is not None and not finite.all():
        raise ValueError(
            "output has NaN or infinity in the box of anchor "
            f"{found.source_indices[finite.argmin()]}: check the model's input, and "
            "for a float16 model, that nothing overflows"
        )
    found = _subset(found, np.flatnonzero((found.boxes[:, 2:] > found.boxes[:, :2]).all(axis=1)))
    return found._replace(boxes=as_corners(found.boxes, "output", "xyxy", False))


def _subset(found: Candidates, rows: Indices) -> Candidates:
    sources, rotated, keypoints, masks = found[3:]
    return Candidates(
        found.boxes[rows],
        found.scores[rows],
        found.class_ids[rows],
        None if sources is None else sources[rows],
        None if rotated is None else rotated[rows],
        None if keypoints is None else lambda wanted: keypoints(rows[wanted]),
        None if masks is None else lambda wanted, *where: masks(rows[wanted], *where),
    )
