"""Overlaps of rotated boxes, masks and poses, one pair at a time."""

import math
from fractions import Fraction


def corners_of(box):
    """Exact fractions, but for the angle's cosine and sine."""
    x, y, width, height = (Fraction(float(value)) for value in box[:4])
    cosine, sine = Fraction(math.cos(box[4])), Fraction(math.sin(box[4]))
    offsets = [(u * width / 2, v * height / 2) for u, v in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]
    return [(x + u * cosine - v * sine, y + u * sine + v * cosine) for u, v in offsets]


def _edges(polygon):
    return zip(polygon, polygon[1:] + polygon[:1], strict=True)


def _area(polygon):
    return sum(p[0] * q[1] - q[0] * p[1] for p, q in _edges(polygon)) / 2


def _clip(polygon, start, end):
    def side(p):
        return (end[0] - start[0]) * (p[1] - start[1]) - (end[1] - start[1]) * (p[0] - start[0])

    clipped = []
    for p, q in _edges(polygon):
        if side(p) >= 0:
            clipped.append(p)
        if side(p) * side(q) < 0:
            share = side(p) / (side(p) - side(q))
            clipped.append((p[0] + share * (q[0] - p[0]), p[1] + share * (q[1] - p[1])))
    return clipped


def share_of(shared, one, two, nested):
    return float(shared / (min(one, two) if nested else one + two - shared)) if one * two else 0.0


def rotated_overlap(a, b, nested=False):
    """Sutherland-Hodgman clipping, without rounding."""
    shared = first = corners_of(a)
    second = corners_of(b)
    for edge in _edges(second):
        shared = _clip(shared, *edge)
    return share_of(_area(shared), _area(first), _area(second), nested)


def mask_overlap(a, b, nested=False):
    return share_of((a & b).sum(), a.sum(), b.sum(), nested)


def oks(a, b, area, sigmas, min_confidence=0):
    terms = [
        math.exp(-(math.dist(p[:2], q[:2]) ** 2) / (2 * area * (2 * sigma) ** 2))
        for p, q, sigma in zip(a, b, sigmas, strict=True)
        if min(p[2], q[2]) > min_confidence
    ]
    return sum(terms) / len(terms) if terms else 0.0
