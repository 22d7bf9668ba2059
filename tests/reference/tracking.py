"""A Kalman filter with its full matrices, and ByteTrack's stages with one solve each."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def kalman(boxes, drift, turning, growing, first_speed, first_growth):
    """The filtered corners after each of these xyxy boxes."""
    centred = np.array([[0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [-1, 0, 1, 0], [0, -1, 0, 1]])
    step, observe = np.eye(8) + np.eye(8, k=4), np.eye(4, 8)
    noise = np.diag([drift] * 4 + [turning] * 2 + [growing] * 2)
    covariance = np.diag([1.0] * 4 + [first_speed] * 2 + [first_growth] * 2)
    states = [observe.T @ centred @ boxes[0]]
    for box in boxes[1:]:
        state, covariance = step @ states[-1], step @ covariance @ step.T + noise
        gain = covariance @ observe.T @ np.linalg.inv(observe @ covariance @ observe.T + np.eye(4))
        states.append(state + gain @ (centred @ box - observe @ state))
        covariance = (np.eye(8) - gain @ observe) @ covariance
    return np.array([np.linalg.solve(centred, state[:4]) for state in states])


def by_stages(overlaps, confirmed, missed, track_classes, sure, doubtful, classes):
    """Each track's detection, or -1."""
    sources = np.full(len(overlaps), -1)
    same = track_classes[:, None] == classes
    weights = np.where(same, overlaps, overlaps / 2 * (overlaps > 0.5))
    for tracks, rows, least in (
        (confirmed, sure, 0.2),
        (confirmed & (missed <= 3), doubtful, 0.5),
        (~confirmed, sure, 0.3),
        (missed <= 3, sure, 0.1),
    ):
        free = np.outer(tracks & (sources < 0), rows & ~np.isin(range(len(rows)), sources))
        allowed = weights * (free & (overlaps > least))
        for track, row in zip(*linear_sum_assignment(allowed, maximize=True), strict=True):
            if allowed[track, row]:
                sources[track] = row
    return sources
