"""Overlapping candidates, for the methods that multiply scores or weigh by them."""

import numpy as np
from hypothesis import strategies as st

# Each just past a full tree of 16-way blocks: two, three and four levels.
TREE_SIZES = (17, 257, 4097)


def crowd(count, dtype=np.float64, seed=0):
    """Boxes, scores and two classes, with no ties and a few neighbours for each box."""
    rng = np.random.default_rng(seed)
    near = rng.uniform(0, 6 * count**0.5, (count, 2))
    boxes = np.hstack([near, near + rng.uniform(10, 30, (count, 2))])
    return boxes.astype(dtype), rng.uniform(0.05, 1, count).astype(dtype), rng.integers(0, 2, count)


@st.composite
def problems(draw, dtype, overlap):
    """Arguments and options. Coarse grids give ties, copies, and boxes without area."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.sampled_from([0, 1, 2, 7, 16, 17, 40, 100, 280]))
    grid, levels = draw(st.sampled_from([4, 12, 10**4])), draw(st.sampled_from([1, 4, 10**6]))
    near, sizes = rng.integers(0, grid + 1, (2, count, 2))
    boxes = (np.hstack([near, near + sizes]) - grid).astype(dtype)
    scores = (rng.integers(0, levels + 1, count) / levels).astype(dtype)
    ids = draw(st.sampled_from([None, [0, 1], [-7, 5, 2**62], range(40)]))
    return (boxes, scores, draw(st.sampled_from([0, 0.25, 0.3, 0.5, 1]))), {
        "class_ids": None if ids is None else rng.choice(ids, count),
        "score_threshold": draw(st.sampled_from([None, 0, 0.25, 0.3])),
        "overlap": overlap,
    }
