"""Each method's textbook loop, over a full matrix of overlaps. All give scores by kept row."""

import numpy as np


def one_at_a_time(overlaps, scores, threshold, weight=None):
    """Soft-NMS or, with no weight, greedy suppression."""
    scores, waiting, kept = scores.astype(float), np.ones(len(scores), bool), {}
    while waiting.any():
        best = int(np.where(waiting, scores, -1).argmax())
        kept[best], waiting[best] = scores[best], False
        hit = waiting & (overlaps[best] > threshold)
        if weight:
            scores[hit] *= weight(overlaps[best, hit].astype(float))
        else:
            waiting &= ~hit
    return kept


def all_at_once(overlaps, scores, threshold, weight):
    """Matrix NMS."""
    order = np.argsort(-scores, kind="stable")
    harm = np.triu(np.where(overlaps > threshold, overlaps, 0)[order][:, order], 1).astype(float)
    decay = (weight(harm) / weight(harm.max(axis=0))[:, None]).min(axis=0)
    return dict(zip(order.tolist(), scores[order] * decay, strict=True))
