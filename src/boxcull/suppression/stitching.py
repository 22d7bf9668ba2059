"""Which detections from overlapping tiles are one object, given which of their sides a tile cut.

Two detections are compared on what both tiles saw: each is first trimmed to the other's cut sides.
So a fragment matches its whole object and the next fragment, while a small object in front of a
large one matches neither. Best first, each detection claims its matches. A fragment takes the shape
of its best whole match; failing one, it joins the fragments that it matched, and claims theirs.

The fragments of a slanted object have unlike bounds, so rotated boxes and masks are compared by
their own shapes, in the window that both tiles cover.
"""

from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import INT64, Array, Floats, Indices
from boxcull.geometry.blocks import Box, box_at, read_entry
from boxcull.geometry.boxes import corners_at
from boxcull.geometry.masks import MaskOverlap, pixels_within
from boxcull.geometry.overlap import IOU, Measure, between, box_overlap
from boxcull.geometry.rotated import area_within
from boxcull.jit import inline, kernel
from boxcull.lanes import LAST_LANE, SHIFT, first_lane, item, lane_of, put, ratio
from boxcull.suppression.packing import build_tree
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank
from boxcull.suppression.tree import (
    Tree,
    find_leaves,
    floor_at,
    is_living,
    new_queue,
    outranks,
    overlaps_in,
    positions_of,
    remove,
)

# A match that scores less than this share of its leader is too doubtful to take a shape from.
_TRUSTED_SHARE = 0.2
# In square pixels. The shape of a corner that barely enters a tile is mostly rounding.
_SLACK = 4.0


class Views(NamedTuple):
    """By row."""

    boxes: Floats  # Upright, and within the tile.
    tiles: Indices
    cuts: Indices  # A bit for each of x1, y1, x2 and y2 that lies on an inner edge of the tile.
    windows: Indices  # By tile.
    frames: Floats  # Of rotated boxes, or empty.
    masks: MaskOverlap  # Under IoU, or empty.


class Stitches(NamedTuple):
    """By row."""

    leaders: Indices
    shaping: Array  # Whether the row is a piece of its leader's shape.
    boxes: Floats  # For leaders: the bounds of their pieces.


def stitch(pool: Pool, views: Views) -> tuple[Indices, Stitches]:
    """The leaders, best first, and what became of each row. The measure must be an IoU."""
    count = len(pool.scores)
    stitches = Stitches(np.full(count, -1, INT64), np.zeros(count, np.uint8), views.boxes.copy())
    if pool.size == 0:
        return np.empty(0, INT64), stitches
    tree, order = build_tree(pool), rank(pool.scores, pool.rows)
    turns = positions_of(tree, order, count)
    # Classes never meet, and one class at a time stays in the cache.
    turns = turns[np.argsort(tree.numbers.take(turns).astype(np.uint16), kind="stable")]
    scratch = new_queue(tree), np.empty(count, INT64)
    _stitch(pool.shapes.measure, tree, views, pool.thresholds, turns, *scratch, stitches)
    return order[stitches.leaders[order] == order], stitches


@inline
def _trimmed(box: Box, other: Box, cuts: int) -> Box:
    """The part of a box that lies within the cut sides of another."""
    x1 = max(box[0], other[0]) if cuts & 1 else box[0]
    y1 = max(box[1], other[1]) if cuts & 2 else box[1]
    x2 = max(min(box[2], other[2]), x1) if cuts & 4 else box[2]
    y2 = max(min(box[3], other[3]), y1) if cuts & 8 else box[3]
    return x1, y1, x2, y2, (x2 - x1) * (y2 - y1)


@inline
def _iou_within(iou: float, areas: float, seen: float, other_seen: float) -> Any:
    """Of two shapes in a window, from their whole IoU, their summed areas and those inside."""
    shared = min(iou * areas / (1 + iou), seen, other_seen)
    return ratio(shared + _SLACK, seen + other_seen - shared + _SLACK) if shared else 0.0


@inline
def _shapes_agreement(tree: Tree, views: Views, position: int, other: int, iou: Any) -> Any:
    row, other_row = item(tree.rows, position), item(tree.rows, other)
    a = corners_at(views.windows, item(views.tiles, row))
    b = corners_at(views.windows, item(views.tiles, other_row))
    window = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    if window[0] >= window[2] or window[1] >= window[3]:
        return 0.0
    if len(views.frames):
        areas = read_entry(tree.blocks, position)[4] + read_entry(tree.blocks, other)[4]
        seen = area_within(views.frames, row, window)
        other_seen = area_within(views.frames, other_row, window)
    else:
        masks = views.masks
        iou, areas = between(masks, row, other_row), masks.areas[row] + masks.areas[other_row]
        seen, other_seen = (
            pixels_within(masks, row, window),
            pixels_within(masks, other_row, window),
        )
    return _iou_within(iou, areas, seen, other_seen)


@inline
def _match(tree: Tree, views: Views, position: int, other: int, iou: Any, floor: Any) -> Any:
    row, other_row = item(tree.rows, position), item(tree.rows, other)
    cuts, other_cuts = item(views.cuts, row), item(views.cuts, other_row)
    if item(views.tiles, row) == item(views.tiles, other_row):
        return False  # The detector itself took them for two objects.
    if not cuts | other_cuts:
        return iou > floor
    if not len(views.frames):
        a, b = box_at(views.boxes, row), box_at(views.boxes, other_row)
        if box_overlap(IOU, _trimmed(a, b, other_cuts), _trimmed(b, a, cuts)) > floor:
            return True
        if not len(views.masks.areas):
            return False
    return _shapes_agreement(tree, views, position, other, iou) > floor


@inline
def _extends(box: Floats, cuts: int, other: Box) -> bool:
    """Whether the other reaches past one of the cut sides."""
    past = (other[0] < box[0]) | (other[1] < box[1]) << 1
    past |= (other[2] > box[2]) << 2 | (other[3] > box[3]) << 3
    return bool(past & cuts)


@inline
def _join(box: Floats, cuts: int, other: Box, other_cuts: int) -> int:
    """Widen the box to hold the other, and give the sides that are cut then."""
    for side in range(4):
        if other[side] < box[side] if side < 2 else other[side] > box[side]:
            box[side] = other[side]
            cuts = cuts & ~(1 << side) | other_cuts & 1 << side
    return cuts


@inline
def _claim_matches(
    measure: Measure,
    tree: Tree,
    views: Views,
    position: int,
    floor: Any,
    leader: int,
    queue: Indices,
    leaders: Indices,
    trusted: Indices,
) -> int:
    """Give a piece's matches to the leader. List the trusted ones, best first, and count them."""
    count, zero = 0, tree.blocks.dtype.type(0)
    head, tail = find_leaves(tree, IOU, position, zero, queue)
    for at in range(head, tail):
        leaf = item(queue, at)
        values, mask = overlaps_in(tree, measure, position, leaf, zero)
        while mask:
            lane = first_lane(mask)
            mask &= mask - 1
            other = (leaf << SHIFT) + lane
            if not _match(tree, views, position, other, lane_of(values, lane), floor):
                continue
            remove(tree, leaf, 1 << lane)
            put(leaders, item(tree.rows, other), item(tree.rows, leader))
            if item(tree.scores, other) >= _TRUSTED_SHARE * item(tree.scores, leader):
                place, count = count, count + 1
                while place and outranks(tree, other, item(trusted, place - 1)):
                    put(trusted, place, item(trusted, place - 1))
                    place -= 1
                put(trusted, place, other)
    return count


@inline
def _first_whole(tree: Tree, views: Views, positions: Indices) -> int:
    for position in positions:
        if item(views.cuts, item(tree.rows, position)) == 0:
            return position  # type: ignore[no-any-return]
    return -1


@kernel
def _stitch(
    measure: Measure,
    tree: Tree,
    views: Views,
    thresholds: Any,
    turns: Indices,
    queue: Indices,
    pieces: Indices,
    stitches: Stitches,
) -> None:
    for leader in turns:
        if not is_living(tree, leader):
            continue
        row, floor = item(tree.rows, leader), floor_at(tree, thresholds, leader)
        remove(tree, leader >> SHIFT, 1 << (leader & LAST_LANE))
        put(stitches.leaders, row, row)
        put(pieces, 0, leader)
        box, cuts = stitches.boxes[row], item(views.cuts, row)
        is_whole, searched, count = cuts == 0, 0, 1
        while searched < count:
            piece, matches = item(pieces, searched), pieces[count:]
            searched += 1
            found = _claim_matches(
                measure, tree, views, piece, floor, leader, queue, stitches.leaders, matches
            )
            if is_whole:
                break
            whole = _first_whole(tree, views, matches[:found]) if cuts else -1
            if whole >= 0:
                box[0], box[1], box[2], box[3], _ = box_at(views.boxes, item(tree.rows, whole))
                put(pieces, 0, whole)
                is_whole, searched, count = True, 0, 1
                continue
            for match in matches[:found]:
                other = item(tree.rows, match)
                if _extends(box, cuts, box_at(views.boxes, other)):
                    cuts = _join(box, cuts, box_at(views.boxes, other), item(views.cuts, other))
            count += found
        for piece in pieces[:count]:
            put(stitches.shaping, item(tree.rows, piece), 1)
