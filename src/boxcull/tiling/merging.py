"""The detections of overlapping tiles, as those of one image."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import INT64, Floats, Indices, Shape, ShapeLike, as_rows, as_shape, for_kernel
from boxcull.detections import Detections
from boxcull.geometry.boxes import corners_at
from boxcull.geometry.masks import Masks
from boxcull.geometry.rotated import aligned, bounds_of, to_points
from boxcull.geometry.transform import Transform
from boxcull.jit import kernel
from boxcull.names import ClassNames
from boxcull.operations.inputs import require_detections, rules_for, shapes_for
from boxcull.operations.moving import mapped, shifted
from boxcull.options import SuppressionOptions, check_options
from boxcull.rules import candidates_for
from boxcull.suppression.stitching import Stitches, Views, stitch

# A model ends a cut object's box about this near to the edge, as a share of the tile's longer side,
# which sets the size of the model's pixels. It is furthest off where it sees padding beyond.
_CUT_MARGIN = 8 / 640
_WIDEST_MARGIN = 1 / 20  # Of a strip's own width.
_OUTWARD = np.array((-1, -1, 1, 1))
_PLAIN_COLUMNS = "boxes", "scores", "class_ids"
_NO_MASKS = Masks.from_crops([], [], (1, 1))


def merge_tiles(
    detections: Iterable[Detections],
    windows: ArrayLike,
    image_shape: ShapeLike | None = None,
    **options: Unpack[SuppressionOptions],
) -> Detections:
    """Merge what was found in overlapping tiles, best first.

    An object that several tiles saw is given once, with its best score: whole if any tile saw it
    whole, and else joined from its fragments. Detections of one tile never remove each other.

    Args:
        detections: One for each tile, in that tile's own pixels. If its `image_shape` is not its
            window's, the tile was resized, as in a pass over the whole image, and is scaled back.
        windows: (T, 4) xyxy, where each tile lies in the image.
        image_shape: By default, as far as the windows reach.
        **options: Those of `suppress`, but `method` and `overlap`. `iou_threshold` is how far two
            detections must agree on what both their tiles saw.
    """
    parts = [] if isinstance(detections, Detections) else list(detections)
    for part in parts:
        require_detections(part, "merge_tiles", "Detections(boxes, scores, class_ids)")
    check_merge_options(options)
    return merge_checked(parts, *_as_windows(windows, len(parts), image_shape), options)


def merge_checked(
    parts: list[Detections],
    places: Indices,
    shape: Shape,
    options: SuppressionOptions,
    whole_only: bool = False,
) -> Detections:
    """`merge_tiles`, which may leave out every detection that a tile's edge cut."""
    both, tiles = _gathered(parts, places, shape)
    rules = rules_for(both, options, "merge_tiles")
    scores, class_ids = for_kernel(both.scores), for_kernel(both.class_ids)
    pool = candidates_for(rules, shapes_for(both, "iou", 0.0), scores, class_ids)
    boxes, measure = for_kernel(both.boxes), pool.shapes.measure
    frames = getattr(measure, "frames", np.empty((0, 6)))
    masks: Any = (_NO_MASKS if both.masks is None else both.masks).shapes(nested=False).measure
    views = Views(boxes, tiles, _cuts(boxes, places, tiles, shape), places, frames, masks)
    if whole_only:
        rows = np.arange(len(scores)) if pool.rows is None else pool.rows
        pool = pool._replace(rows=rows[views.cuts[rows] == 0])
    rows, stitches = stitch(pool, views)
    return _assembled(both, rows[: rules.max_detections], stitches, views)


def check_merge_options(options: SuppressionOptions) -> None:
    check_options(options, SuppressionOptions)
    if options.get("method") is not None or options.get("overlap") is not None:
        raise ValueError(
            "merging tiles is a method itself: give method= and overlap= to the detector instead"
        )


def _as_windows(
    windows: ArrayLike, count: int, image_shape: ShapeLike | None
) -> tuple[Indices, Shape]:
    given = as_rows(windows, "windows", 4)
    if len(given) != count or count == 0:
        raise ValueError(
            f"merge_tiles takes a list with one Detections for each window, and has {count} for "
            f"{len(given)} windows"
        )
    whole = (np.floor(given) == given) & (given >= 0) & (given < 2**53)
    if not (whole.all() and (given[:, 2:] > given[:, :2]).all()):
        raise ValueError("windows must be x1, y1, x2, y2 in whole pixels, from 0 up")
    places = given.astype(INT64)
    reach = int(places[:, 3].max()), int(places[:, 2].max())
    shape = reach if image_shape is None else as_shape(image_shape, "image_shape")
    if reach[0] > shape[0] or reach[1] > shape[1]:
        raise ValueError(f"windows reach to (height, width) {reach}, outside an image of {shape}")
    return places, shape


def _gathered(
    parts: list[Detections], windows: Indices, image_shape: Shape
) -> tuple[Detections, Indices]:
    """All rows in the image's pixels, and the tile of each."""
    parts = [_unscaled(*pair) for pair in zip(parts, windows.tolist(), strict=True)]
    counts = [len(part.scores) for part in parts]
    tiles = np.repeat(np.arange(len(parts)), counts)
    if not all(map(_has_boxes_only, parts)):
        moves = zip(parts, windows[:, :2].tolist(), strict=True)
        return Detections.concatenate(shifted(p, x, y, image_shape) for p, (x, y) in moves), tiles
    # Moving all at once spares making a Detections for each of thousands of tiles.
    filled = [part for part in parts if len(part.scores)] or parts
    fields: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in filled]) for name in _PLAIN_COLUMNS
    }
    fields["boxes"] += np.tile(windows[:, :2], 2).astype(fields["boxes"].dtype).repeat(counts, 0)
    names = ClassNames.union(part.class_names for part in parts)
    return Detections._adopt(**fields, class_names=names, image_shape=image_shape), tiles


def _has_boxes_only(found: Detections) -> bool:
    return found.masks is None and found.keypoints is None and found.rotated_boxes is None


def _unscaled(found: Detections, window: list[int]) -> Detections:
    x1, y1, x2, y2 = window
    if found.image_shape in (None, (y2 - y1, x2 - x1)):
        return found
    return mapped(found, Transform.stretch((y2 - y1, x2 - x1), found.image_shape))


def _cuts(boxes: Floats, windows: Indices, tiles: Indices, image_shape: Shape) -> Indices:
    sides = np.tile(windows[:, 2:] - windows[:, :2], 2)
    usual = sides.max(axis=1, keepdims=True) * _CUT_MARGIN
    margins = np.maximum(np.minimum(usual, sides * _WIDEST_MARGIN), 1)
    inner = windows != (0, 0, image_shape[1], image_shape[0])
    lines = np.where(inner, windows * _OUTWARD - margins, np.inf) * _OUTWARD
    cuts = np.empty(len(boxes), INT64)
    _mark_cuts(boxes, for_kernel(lines), tiles, cuts)
    return cuts


@kernel
def _mark_cuts(boxes: Floats, lines: Floats, tiles: Indices, cuts: Indices) -> None:
    for row in range(len(cuts)):
        box, line = corners_at(boxes, row), corners_at(lines, tiles[row])
        near = (box[0] <= line[0]) | (box[1] <= line[1]) << 1
        cuts[row] = near | (box[2] >= line[2]) << 2 | (box[3] >= line[3]) << 3


def _assembled(both: Detections, rows: Indices, stitches: Stitches, views: Views) -> Detections:
    """Each leader's score and class, with the geometry of its pieces."""
    leading: dict[str, Any] = {
        "boxes": stitches.boxes.take(rows, axis=0),
        "scores": both.scores[rows],
        "class_ids": both.class_ids[rows],
    }
    if _has_boxes_only(both):
        return Detections._adopt(**(vars(both) | leading))
    pieces = np.flatnonzero(stitches.shaping)
    pieces = pieces[np.argsort(stitches.leaders[pieces], kind="stable")]
    owners = stitches.leaders[pieces]
    starts, stops = owners.searchsorted(rows), owners.searchsorted(rows, "right")
    fields: dict[str, Any] = vars(both[pieces[starts]]) | leading
    fields.update(source_indices=None, track_ids=None)
    for name in ("keypoints", "rotated_boxes"):
        if fields.get(name) is not None:
            fields[name] = fields[name].copy()
    joined = {int(at): pieces[starts[at] : stops[at]] for at in np.flatnonzero(stops - starts > 1)}
    if joined and both.keypoints is not None:
        for at, members in joined.items():
            fields["keypoints"][at] = _joined_keypoints(
                both.keypoints[members], both.boxes[members]
            )
    if joined and both.rotated_boxes is not None:
        for at, members in joined.items():
            needed = _without_repeats(members, views)
            fields["rotated_boxes"][at] = _joined_rotated(both.rotated_boxes[needed])
        limits = np.tile(fields["image_shape"][::-1], 2)
        bounds = bounds_of(fields["rotated_boxes"][list(joined)])
        fields["boxes"][list(joined)] = bounds.clip(0, limits)
    if joined and both.masks is not None:
        for at, members in joined.items():
            fields["boxes"][at] = (both.boxes[members] * _OUTWARD).max(axis=0) * _OUTWARD
        crops, origins = zip(
            *(_joined_mask(both.masks, pieces[a:b]) for a, b in zip(starts, stops, strict=True)),
            strict=True,
        )
        fields["masks"] = Masks.from_crops(crops, origins, both.masks.image_shape)
    return Detections._adopt(**fields)


def _joined_keypoints(points: Floats, boxes: Floats) -> Floats:
    """Each keypoint from the piece that is surest of it, or else has it deepest inside its box."""
    boxes = boxes[:, None]
    depth = np.minimum(points[..., :2] - boxes[..., :2], boxes[..., 2:] - points[..., :2])
    trust = points[..., 2] if points.shape[2] == 3 else depth.min(axis=2)
    return points[trust.argmax(axis=0), np.arange(points.shape[1])]  # type: ignore[no-any-return]


def _without_repeats(pieces: Indices, views: Views) -> list[int]:
    """Largest first, less those that a larger one's tile saw too: a corner has any angle."""
    needed: list[int] = []
    for piece in pieces[np.argsort(-views.frames[pieces, 2:4].prod(axis=1), kind="stable")]:
        own, others = views.windows[views.tiles[piece]], views.windows[views.tiles[needed]]
        seen = views.boxes[piece].clip(np.tile(own[:2], 2), np.tile(own[2:], 2))
        if not (others * _OUTWARD >= seen * _OUTWARD).all(axis=1).any():
            needed.append(piece)
    return needed


def _joined_rotated(pieces: Floats) -> Floats:
    """The smallest box around all, at one's angle or on the line from the first to another."""
    boxes = pieces.astype(float)
    dx, dy = (boxes[1:, :2] - boxes[0, :2]).T
    angles = np.concatenate([boxes[:, 4], np.arctan2(dy, dx)])
    cosine, sine = np.cos(angles), np.sin(angles)
    axes = np.array([[cosine, -sine], [sine, cosine]]).transpose(2, 0, 1)
    points = to_points(boxes).reshape(-1, 2) @ axes
    low, high = points.min(axis=1), points.max(axis=1)
    best = (high - low).prod(axis=1).argmin()
    joined = [*(axes[best] @ (low + high)[best] / 2), *(high - low)[best], angles[best]]
    return aligned(np.array([joined]), boxes[:1])[0]  # type: ignore[no-any-return]


def _joined_mask(masks: Masks, rows: Indices) -> tuple[Any, Any]:
    """A crop and its origin."""
    bounds = masks.bounds[rows]
    filled = (bounds[:, 2:] > bounds[:, :2]).all(axis=1)
    if len(rows) == 1 or not filled.any():
        return masks.crop(rows[0]), bounds[0, :2]
    origin = bounds[filled, :2].min(axis=0)
    crop = np.zeros((bounds[filled, 2:].max(axis=0) - origin)[::-1], bool)
    for row, (x1, y1, x2, y2) in zip(
        rows[filled], bounds[filled] - np.tile(origin, 2), strict=True
    ):
        crop[y1:y2, x1:x2] |= masks.crop(row)
    return crop, origin
