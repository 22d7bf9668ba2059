"""Detections to and from other libraries, each imported only by the function that needs it."""

from collections.abc import Collection, Iterable
from importlib import import_module
from typing import Any

import numpy as np

from boxcull.arrays import INT64, Array, Shape, ShapeLike, as_numbers, as_shape
from boxcull.detections import Detections
from boxcull.extras import requires
from boxcull.geometry.conversion import convert_boxes
from boxcull.geometry.masks import Masks
from boxcull.names import NamesLike, as_class_names

# Keys of supervision's `data`. The first two are its own.
_NAME, _CORNERS = "class_name", "xyxyxyxy"
_KEYPOINTS, _SOURCE, _TRACK, _BOX = "keypoints", "source_index", "track_id", "xyxy"


def to_records(detections: Detections) -> list[dict[str, Any]]:
    """A plain dict for each detection, as `pandas.DataFrame` and `json.dumps` take them."""
    fields = _checked(detections).to_dict()
    columns = dict(zip(("x1", "y1", "x2", "y2"), detections.boxes.T.tolist(), strict=True))
    columns |= {"score": fields["scores"], "class_id": fields["class_ids"]}
    columns["label"] = fields["labels"]
    if detections.rotated_boxes is not None:
        names = "cx", "cy", "width", "height", "angle"
        columns |= zip(names, detections.rotated_boxes.T.tolist(), strict=True)
    optional = {
        "source_indices": _SOURCE,
        "track_ids": _TRACK,
        "masks": "mask",
        "keypoints": _KEYPOINTS,
    }
    columns |= {column: fields[name] for name, column in optional.items() if name in fields}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def to_supervision(detections: Detections) -> Any:
    """As `supervision.Detections`, with compact masks. What has no field there goes in `data`."""
    supervision, data = import_module("supervision"), _data(detections)
    if detections.keypoints is not None:
        data[_KEYPOINTS] = detections.keypoints.copy()
    masks = detections.masks
    return supervision.Detections(
        xyxy=detections.boxes.copy(),
        mask=None if masks is None else _compact(masks, supervision),
        confidence=detections.scores.copy(),
        class_id=detections.class_ids.copy(),
        tracker_id=None if detections.track_ids is None else detections.track_ids.copy(),
        data=data,
    )


def to_supervision_keypoints(detections: Detections, *, keypoint_threshold: float = 0.5) -> Any:
    """As `supervision.KeyPoints`. Points are `visible` above the threshold, as `draw` has it."""
    data, points = _data(detections), detections.keypoints
    if points is None:
        raise ValueError("these detections have no keypoints: use to_supervision")
    if detections.masks is not None:
        raise ValueError("KeyPoints cannot hold masks: drop them with replace(masks=None)")
    if detections.track_ids is not None:
        data[_TRACK] = detections.track_ids.copy()
    confidence = points[..., 2].copy() if points.shape[2] == 3 else None
    return import_module("supervision").KeyPoints(
        xy=points[..., :2].copy(),
        class_id=detections.class_ids.copy(),
        keypoint_confidence=confidence,
        detection_confidence=detections.scores.copy(),
        visible=None if confidence is None else confidence > keypoint_threshold,
        data=data | {_BOX: detections.boxes.copy()},
    )


def from_supervision(
    found: Any,
    *,
    class_names: NamesLike | None = None,
    image_shape: ShapeLike | None = None,
    drop: Collection[str] = (),
) -> Detections:
    """From `supervision.Detections` or `supervision.KeyPoints`. Missing scores become 1.

    Args:
        found: What to convert.
        class_names: The whole table; supervision names only the classes that were found.
        image_shape: (height, width), which supervision knows only from masks.
        drop: What to leave out of that which `Detections` cannot hold, such as keys of `data`.
    """
    supervision = import_module("supervision")
    if not isinstance(found, supervision.Detections | supervision.KeyPoints):
        raise TypeError(f"expected supervision's Detections or KeyPoints, not {type(found)}")
    data, masks = dict(found.data), None
    if isinstance(found, supervision.KeyPoints):
        scores, keypoints = found.detection_confidence, _keypoints(found)
        boxes = data.pop(_BOX) if _BOX in data else _around(keypoints)
        if found.visible is not None:
            hidden, shown = keypoints[~found.visible, 2], keypoints[found.visible, 2]
            # Unless a threshold tells them apart, the confidences do not carry this.
            if hidden.max(initial=-np.inf) >= shown.min(initial=np.inf):
                data["visible"] = found.visible
    else:
        boxes, scores, keypoints = found.xyxy, found.confidence, data.pop(_KEYPOINTS, None)
        masks = found.mask
        if isinstance(masks, supervision.CompactMask):
            crops = map(masks.crop, range(len(masks)))
            masks = Masks.from_crops(crops, masks.offsets, masks.image_shape)
    labels, corners, sources = (data.pop(key, None) for key in (_NAME, _CORNERS, _SOURCE))
    track_ids = getattr(found, "tracker_id", None)
    if track_ids is None:
        track_ids = data.pop(_TRACK, None)
    _require_dropped([*data, *getattr(found, "metadata", ())], drop)

    names, class_ids = as_class_names(class_names), found.class_id
    if labels is not None:
        ids = None if class_ids is None else class_ids.tolist()
        labels = list(map(str, labels))
        # A class without a name is labelled with its id.
        if ids is None or labels != list(map(str, ids)):
            names, class_ids = names.with_labels(labels, ids)
    return Detections(
        boxes,
        np.ones(len(boxes), np.float32) if scores is None else scores,
        class_ids,
        class_names=names,
        image_shape=image_shape,
        source_indices=sources,
        track_ids=track_ids,
        masks=masks,
        keypoints=keypoints,
        rotated_boxes=None if corners is None else convert_boxes(corners, "corners", "cxcywhr"),
    )


def from_ultralytics(result: Any, *, drop: Collection[str] = ()) -> Detections:
    """From one image's Ultralytics `Results`."""
    if not hasattr(result, "orig_shape") or not hasattr(result, "obb"):
        raise TypeError(
            f"expected one image's Results, not {type(result).__name__}: pass model(image)[0]"
        )
    found = result.boxes if result.obb is None else result.obb
    if found is None:
        raise ValueError("this result has no boxes: use a detect, segment, pose or obb model")
    others = [
        n for n in ("probs", "semantic_mask", "depth") if getattr(result, n, None) is not None
    ]
    _require_dropped(others, drop)
    shape = as_shape(result.orig_shape, "orig_shape")
    return Detections(
        found.xyxy,
        found.conf,
        found.cls,
        class_names=result.names,
        image_shape=shape,
        track_ids=found.id,
        masks=None if result.masks is None else _unboxed(result.masks.data, shape),
        keypoints=None if result.keypoints is None else result.keypoints.data,
        rotated_boxes=None if result.obb is None else found.xywhr,
    )


def _checked(detections: Any) -> Detections:
    if not isinstance(detections, Detections):
        raise TypeError(f"expected one image's boxcull.Detections, not {type(detections)}")
    return detections


def _require_dropped(homeless: Iterable[str], drop: Collection[str]) -> None:
    names = list(homeless)
    if set(names) - ({drop} if isinstance(drop, str) else set(drop)):
        raise ValueError(
            f"Detections have no place for {', '.join(map(repr, names))}: the rows keep their "
            f"order, so keep those values beside them, and pass drop={names}"
        )


def _data(detections: Detections) -> dict[str, Array]:
    data: dict[str, Array] = {_NAME: np.array(_checked(detections).labels, str)}
    if detections.rotated_boxes is not None:
        data[_CORNERS] = convert_boxes(detections.rotated_boxes, "cxcywhr", "corners")
    if detections.source_indices is not None:
        data[_SOURCE] = detections.source_indices.copy()
    return data


def _compact(masks: Masks, supervision: Any) -> Any:
    # It takes no crop without pixels, so an empty mask is one unset pixel at (0, 0).
    filled = masks.areas > 0
    crops = [
        masks.crop(row) if filled[row] else np.zeros((1, 1), bool) for row in range(len(masks))
    ]
    origins = masks.bounds[:, :2] * filled[:, None]
    return supervision.CompactMask.from_crops(crops, origins, masks.image_shape)


def _keypoints(found: Any) -> Array:
    confidence, visible = found.keypoint_confidence, found.visible
    if confidence is None and found.xy.shape[-1] == 3:
        raise ValueError("these keypoints have three coordinates: pass only x and y")
    if confidence is None:
        confidence = visible
    return np.asarray(found.xy) if confidence is None else np.dstack([found.xy, confidence])


def _around(keypoints: Array) -> Array:
    """The box around each pose's points, but for missing ones, which lie at (0, 0)."""
    boxes = np.zeros((len(keypoints), 4))
    for box, points in zip(boxes, keypoints[..., :2], strict=True):
        if len(present := points[points.any(axis=1)]):
            box[:2], box[2:] = present.min(axis=0), present.max(axis=0)
    return boxes


def _unboxed(masks: Any, shape: Shape) -> Masks:
    """Masks at the image's size, from that or from the size of a centred letterbox."""
    dense = as_numbers(masks, "masks")
    if dense.shape[1:] == shape:
        return Masks.from_dense(dense)
    with requires("images"):
        import cv2

    padded = np.array(dense.shape[1:])
    height, width = size = np.rint(np.multiply(shape, min(padded / shape))).clip(1).astype(INT64)
    top, left = (padded - size) // 2
    # One at a time, so that only one is ever held at the image's size.
    parts = [Masks.from_dense([], shape)]
    for mask in dense[:, top : top + height, left : left + width]:
        enlarged = cv2.resize((mask > 0.5) * np.uint8(255), shape[::-1])
        parts.append(Masks.from_dense(enlarged[None] > 127))
    return Masks.concatenate(parts)
