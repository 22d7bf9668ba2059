import numpy as np
import pytest

from benchmarks.sequences import accuracy, read_mot
from benchmarks.tracking import steadiness
from boxcull import Detections, Tracker


def test_the_defaults_do_as_well_as_bytetrack_on_motchallenge(assets):
    pytest.importorskip("motmetrics")
    mota, idf1 = accuracy(read_mot(assets), lambda: Tracker().update)
    assert mota >= 0.676
    assert idf1 >= 0.723


def test_jitter_and_blinks_fall_by_half():
    rng = np.random.default_rng(0)
    boxes = np.outer(range(200), [2, 1, 2, 1]) + rng.normal([0, 0, 40, 90], 1, (200, 4))
    figures = steadiness(Detections([box], [0.9])[rng.random(1) > 0.1] for box in boxes)
    assert min(figures["raw"]) > 1
    assert (np.divide(figures["tracked"], figures["raw"]) <= 0.5).all()
