import pytest

import boxcull
from boxcull.suppression import functions, greedy


@pytest.fixture(params=["one kernel", "scan", "sweep"])
def nms(request, monkeypatch):
    """`nms`, made to take each of its strategies for small inputs."""
    if request.param in ("scan", "sweep"):
        for module in (functions, greedy):
            monkeypatch.setattr(module, "scan_unchecked", lambda *arguments: None)
    if request.param == "sweep":
        monkeypatch.setattr(greedy, "CROWDED", -1)
    return boxcull.nms
