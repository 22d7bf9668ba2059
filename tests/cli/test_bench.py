import itertools
import json

import pytest

from boxcull import Detector, bench, benchmarking


def test_the_figures_leave_out_the_warm_up(run, monkeypatch):
    steps = [0, 900, 900, 900, 5, 1, 6, 1, 5, 3, 8, 1]  # Milliseconds between looks at the clock.
    clock = itertools.accumulate(step / 1000 for step in steps)
    monkeypatch.setattr(benchmarking, "perf_counter", clock.__next__)
    result = json.loads(run("bench photo.png -m model.onnx --runs 2 --warmup 1 --json").out)
    assert result["stages"]["preprocess"] == pytest.approx(
        {"mean_ms": 2, "std_ms": 1, "median_ms": 2, "p95_ms": 2.9, "share": 0.2}
    )
    assert result["stages"]["inference"]["share"] == pytest.approx(0.7)
    assert result["frames_per_second"] == pytest.approx(100)


def test_the_table_follows_the_options(run):
    lines = run("bench photo.png -m model.onnx --runs 2 --max-detections 1").out.splitlines()
    assert [line.split()[0] for line in lines[1:5]] == [*benchmarking.STAGES, "total"]
    assert lines[5].endswith("over 2 runs, with an input of 640x640 and 1 detection")


def test_there_must_be_a_run(run):
    assert "--runs" in run("bench photo.png -m model.onnx --runs 0").error
    with pytest.raises(ValueError, match="runs must be a whole number"):
        bench(Detector("model.onnx"), "photo.png", runs=0)
