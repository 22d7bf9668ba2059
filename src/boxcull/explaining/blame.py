"""Which candidate removed, or lowered the score of, each of the others."""

from collections.abc import Iterator

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.detections import Detections
from boxcull.operations.comparing import pairwise_overlap
from boxcull.rules import Rules, by_row
from boxcull.suppression.claiming import claim
from boxcull.suppression.methods import Decaying, SoftNMS
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank

_BLOCK = 256  # Rows of the overlap matrix that are held at once.


def blame(
    rules: Rules, compared: Detections, pool: Pool, survivors: Indices, lowered: Floats
) -> tuple[Indices, Floats, Floats]:
    """By row: the row to blame or -1, the overlap with it or NaN, and the score in the end."""
    by, scores = np.full(len(compared), -1), lowered.copy()
    if isinstance(rules.method, Decaying):
        rows = rank(pool.scores, pool.rows)
        if isinstance(rules.method, SoftNMS):
            falls = _soft(rules, rules.method, compared, rows, survivors)
        else:
            falls = _matrix(rules, rules.method, compared, rows)
        for row, culprit, factor in falls:
            by[row], scores[row] = culprit, compared.scores[row] * factor
        scores[survivors] = lowered[survivors]
    elif rules.method != "none":
        by = claim(pool)[1]
        by[survivors] = -1
    overlaps, hit = np.full(len(compared), np.nan), np.flatnonzero(by >= 0)
    if len(hit):
        pair = compared[by[hit]], compared[hit]
        overlaps[hit] = pairwise_overlap(*pair, overlap=rules.overlap, paired=True)  # type: ignore[arg-type]
    return by, overlaps, scores


def _weights(
    rules: Rules, method: Decaying, compared: Detections, rows: Indices, rivals: Indices
) -> Iterator[tuple[int, Floats]]:
    """Each row, and what each rival would multiply its score by."""
    ids, others = compared.class_ids, compared[rivals]
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        overlaps = pairwise_overlap(others, compared[block], overlap=rules.overlap).T  # type: ignore[arg-type]
        counts = overlaps > np.asarray(by_row(rules.iou_threshold, ids[rivals]), overlaps.dtype)
        if not rules.class_agnostic:
            counts &= ids[block, None] == ids[rivals]
        felt = np.where(counts, overlaps, 0).astype(np.float64)
        weights = np.exp(-method.steepness * felt**2) if method.steepness else 1 - felt
        yield from zip(block.tolist(), weights, strict=True)


def _soft(
    rules: Rules, method: Decaying, compared: Detections, rows: Indices, survivors: Indices
) -> Iterator[tuple[int, int, float]]:
    """Survivors act in turn on a row, until its own turn comes or it falls to its threshold."""
    turns = {row: turn for turn, row in enumerate(survivors.tolist())}
    floors = np.broadcast_to(by_row(rules.score_threshold, compared.class_ids), len(compared))
    for row, weights in _weights(rules, method, compared, rows, survivors):
        above_floor = compared.scores[row] * weights.cumprod() > floors[row]
        felt = weights[: turns.get(row, np.count_nonzero(above_floor) + 1)]
        if felt.min(initial=1) < 1:
            yield row, survivors[felt.argmin()], felt.prod()


def _matrix(
    rules: Rules, method: Decaying, compared: Detections, rows: Indices
) -> Iterator[tuple[int, int, float]]:
    """Every better candidate acts, kept or not, eased by how much it is overlapped itself."""
    easing = np.ones(len(rows))
    for turn, (row, weights) in enumerate(_weights(rules, method, compared, rows, rows)):
        felt, eased = weights[:turn], easing[:turn]
        easing[turn] = felt.min(initial=1)
        factors = np.divide(felt, eased, out=np.ones(turn), where=eased > 0)
        if factors.min(initial=1) < 1:
            yield row, rows[factors.argmin()], factors.min()
