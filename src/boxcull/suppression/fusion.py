"""The clustering of weighted box fusion (Solovyev et al. 2021).

Best first, each box joins the cluster whose fused box it overlaps most, or founds a new one. A
cluster lives in the tree at its founder's position, and moves as it grows.
"""

from typing import Any

import numpy as np

from boxcull.arrays import INT64, Floats, Indices
from boxcull.geometry.blocks import read_entry
from boxcull.geometry.overlap import Measure
from boxcull.jit import kernel
from boxcull.lanes import SHIFT, first_lane, item, lane_of, put
from boxcull.suppression.packing import build_tree
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank
from boxcull.suppression.tree import (
    Tree,
    find_leaves,
    floor_at,
    new_queue,
    outranks,
    overlaps_in,
    place,
    positions_of,
)


def cluster(pool: Pool) -> tuple[Indices, Indices]:
    """The founders, and each row's founder or -1. The scores are the weights of float64 boxes."""
    leaders = np.full(len(pool.scores), -1, INT64)
    if pool.size == 0:
        return np.empty(0, INT64), leaders
    tree, order = build_tree(pool), rank(pool.scores, pool.rows)
    tree.living[:] = 0
    turns, masses = positions_of(tree, order, len(leaders)), np.zeros(len(order))
    _cluster(pool.shapes.measure, tree, pool.thresholds, turns, new_queue(tree), masses, leaders)
    return order[leaders[order] == order], leaders


@kernel
def _cluster(
    measure: Measure,
    tree: Tree,
    thresholds: Any,
    turns: Indices,
    queue: Indices,
    masses: Floats,
    leaders: Indices,
) -> None:
    for position in turns:
        floor = floor_at(tree, thresholds, position)
        head, tail = find_leaves(tree, measure.kind, position, floor, queue)
        founder, closest = position, floor
        for at in range(head, tail):
            leaf = item(queue, at)
            values, mask = overlaps_in(tree, measure, position, leaf, floor)
            while mask:
                other, overlap = (
                    (leaf << SHIFT) + first_lane(mask),
                    lane_of(values, first_lane(mask)),
                )
                mask &= mask - 1
                if overlap > closest or (overlap == closest and outranks(tree, other, founder)):
                    founder, closest = other, overlap
        weight = item(tree.scores, position)
        put(masses, founder, item(masses, founder) + weight)
        share = weight / item(masses, founder) if weight > 0 else 0.0
        old, new = read_entry(tree.blocks, founder), read_entry(tree.blocks, position)
        x1, y1 = old[0] + (new[0] - old[0]) * share, old[1] + (new[1] - old[1]) * share
        x2, y2 = old[2] + (new[2] - old[2]) * share, old[3] + (new[3] - old[3]) * share
        place(tree, founder, (x1, y1, x2, y2, (x2 - x1) * (y2 - y1)))
        put(leaders, item(tree.rows, position), item(tree.rows, founder))
