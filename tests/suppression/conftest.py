import numpy as np
import pytest

import boxcull
from boxcull.suppression import functions, greedy, scan


def nms_with_padding(boxes, scores, threshold, class_ids=None, **options):
    """Add boxes that rank last and overlap nothing, until there are too many to rank by counting.

    That limit is compiled into a cached kernel, so patching it would reach later processes.
    """
    count, extra = len(boxes), (0, scan._FEW + 1)
    boxes = np.pad(boxes, (extra, (0, 0)))
    scores = np.pad(scores, extra, constant_values=scores.min(initial=0))
    class_ids = None if class_ids is None else np.pad(class_ids, extra)
    kept = boxcull.nms(boxes, scores, threshold, class_ids=class_ids, **options)
    return kept[kept < count]


@pytest.fixture(params=["counted", "sorted", "scan", "sweep"])
def nms(request, monkeypatch):
    """`nms`, made to take each of its strategies for small inputs."""
    if request.param in ("scan", "sweep"):
        for module in (functions, greedy):
            monkeypatch.setattr(module, "scan_unchecked", lambda *arguments: None)
    if request.param == "sweep":
        monkeypatch.setattr(greedy, "CROWDED", -1)
    return nms_with_padding if request.param == "sorted" else boxcull.nms
