"""What became of each candidate in `postprocess`, found with the steps that it takes itself."""

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from boxcull.arrays import NO_LIMIT, for_kernel
from boxcull.detections import Detections
from boxcull.detector.mistakes import refuse_embedded, refuse_model_path
from boxcull.explaining.blame import blame
from boxcull.explaining.facts import FATES, Explanation
from boxcull.geometry.transform import Transform
from boxcull.heads.outputs import one_image
from boxcull.heads.protocol import Candidates
from boxcull.operations.inputs import shapes_for
from boxcull.options import DecodingOptions
from boxcull.postprocessing import settle
from boxcull.postprocessing.finishing import as_compared, finish, ready
from boxcull.rules import above, candidates_for, choose, lowest
from boxcull.suppression.ranking import rank

if TYPE_CHECKING:
    from boxcull.detector import Detector
    from boxcull.media.images import ImageLike

# Scores down to this share of the lowest threshold are decoded too, to show the near misses.
_NEAR_MISS = 0.5


def explain(source: Any, subject: Any = None, /, **options: Unpack[DecodingOptions]) -> Explanation:
    """Tell what became of each candidate, and why.

    Call it as `explain(detector, image)`, or in place of `postprocess`, as
    `explain(output, transform)`. Either takes the options of `postprocess`.
    """
    refuse_model_path(source)
    refuse_embedded(source, "explaining")
    if isinstance(source, Detections):
        raise TypeError("Detections have lost their candidates: call explain(detector, image)")
    if not hasattr(source, "infer"):
        return _explain(source, subject, options)
    if subject is None:
        raise TypeError("a detector needs an image to look at: call explain(detector, image)")
    return _explain_detector(source, subject, options)


def _explain_detector(detector: "Detector", image: "ImageLike", overrides: Any) -> Explanation:
    given = {name: value for name, value in overrides.items() if value is not None}
    head, shape = given.get("head"), given.get("input_shape")
    (batch,) = detector.preprocess([image], head=head, input_shape=shape)
    # The transform has the input shape that was used.
    options = detector.decoding_options | given | {"input_shape": None}
    return _explain(detector.infer(batch)[0], batch.transforms[0], options)


def _explain(output: Any, transform: Transform | None, options: Any) -> Explanation:
    outputs, steps = settle(one_image(output), transform, options)
    rules, floor = steps.rules, steps.request.score_floor * _NEAR_MISS
    steps = steps._replace(
        request=steps.request._replace(score_floor=floor),
        rules=rules._replace(max_detections=NO_LIMIT),
    )
    found, transform = ready(steps.head.decode(outputs, steps.request), steps, transform)
    compared = as_compared(found, steps, transform)
    scores, class_ids = for_kernel(found.scores), for_kernel(found.class_ids)
    shapes = shapes_for(compared, rules.overlap, lowest(rules.iou_threshold))
    pool = candidates_for(rules, shapes, scores, class_ids)
    survivors, lowered, _ = choose(rules, shapes, scores, class_ids)
    # With rows for source indices, since under multi_label several rows share an anchor.
    visible = finish(found._replace(source_indices=compared.source_indices), steps, transform)
    rows = np.asarray(visible.source_indices)
    kept = rows[: rules.max_detections]

    # Each line promotes the rows that got past one more stage.
    stage = above(scores, rules.score_threshold, class_ids).astype(np.int64)
    stage[(stage == 1) & (rules.classes is None or np.isin(class_ids, rules.classes))] = 2
    for level, passed in enumerate((rank(scores, pool.rows), survivors, rows, kept), 3):
        stage[passed] = level
    by, overlaps, final_scores = blame(rules, compared, pool, survivors, lowered)

    order = rank(scores, None)
    place = np.argsort(order)
    sources = np.asarray(found.source_indices)
    return Explanation(
        candidates=_in_image(found, compared, transform)[order],
        fates=np.array(FATES)[stage[order]],
        by=np.where(by < 0, -1, place[by])[order],
        overlaps=overlaps[order],
        final_scores=final_scores[order],
        detections=visible[: len(kept)].replace(source_indices=sources[kept]),
        kept=place[kept],
        rules=rules,
    )


def _in_image(found: Candidates, compared: Detections, transform: Transform | None) -> Detections:
    boxes, rotated = found.boxes, found.rotated_boxes
    if transform is not None:
        boxes = transform.boxes_to_image(boxes, clip=False)
        rotated = None if rotated is None else transform.rotated_to_image(rotated)
    return Detections(
        boxes,
        found.scores,
        found.class_ids,
        class_names=compared.class_names,
        image_shape=None if transform is None else transform.image_shape,
        source_indices=found.source_indices,
        rotated_boxes=rotated,
    )
