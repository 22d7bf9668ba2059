import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from boxcull.tracking.association import DOUBTFUL, SURE, associate
from boxcull.tracking.tracks import CLASS, COUNTS, ID, MISSED, SOURCE, Frame
from tests.reference.tracking import by_stages


@settings(max_examples=400)
@given(st.integers(0, 14), st.integers(0, 14), st.floats(0.05, 1), st.integers(0, 2**32))
def test_the_shortcut_equals_one_full_solve_a_stage(tracks, rows, density, seed):
    rng = np.random.default_rng(seed)
    overlaps = rng.random((tracks, rows)) * (rng.random((tracks, rows)) < density)
    counts = np.full((tracks, COUNTS), -1)
    counts[:, [ID, MISSED, CLASS]] = rng.integers(0, (3, 6, 2), (tracks, 3))
    standing, classes = rng.integers(0, 3, rows).astype(np.uint8), rng.integers(0, 2, rows)
    expected = by_stages(
        overlaps, counts[:, ID] > 0, counts[:, MISSED], counts[:, CLASS],
        standing == SURE, standing == DOUBTFUL, classes,
    )  # fmt: skip
    frame = Frame(np.tile([0.0, 0, 1, 1], (rows, 1)), np.ones(rows), classes)
    associate(overlaps, counts, frame, standing)
    assert counts[:, SOURCE].tolist() == expected.tolist()
    assert not standing[expected[expected >= 0]].any()
