"""`boxcull detect` on a folder, beside the model alone, and its memory as the folder grows."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from benchmarks.agreement import DisagreementError
from benchmarks.harness import OURS
from benchmarks.recordings import YOLOV8, letterbox, to_blob
from benchmarks.results import Figure, Result
from benchmarks.settings import Settings, UnavailableError

BARE = "Bare `session.run`"
COUNTS = 128, 1280
# From a small process, since a child's peak starts at the size of its parent.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_PEAK_UNITS_IN_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class Folder:
    must: float
    goal: float

    def __call__(self, settings: Settings) -> Result:
        assets = Path(os.environ.get("BOXCULL_ASSETS", ""))
        model, photos = assets / f"models/{YOLOV8}.onnx", sorted(assets.glob("coco/images/*.jpg"))
        if not (model.exists() and photos):
            raise UnavailableError(f"set BOXCULL_ASSETS to a folder with {YOLOV8} and photos")
        _detect(model, photos, 2)  # It may compile.
        # Before and after, so that drift cancels.
        before = _bare(model, photos, settings)
        (short, small), (long, large) = (_detect(model, photos, count) for count in COUNTS)
        bare = statistics.mean([before, _bare(model, photos, settings)])
        ours = (long - short) / (COUNTS[1] - COUNTS[0])
        peaks = Figure(small, unit=" MB"), Figure(large, 1.1 * small, at_most=True, unit=" MB")
        return Result([Figure(bare / ours, self.must, self.goal), *peaks], {OURS: ours, BARE: bare})


def _detect(model: Path, photos: list[Path], count: int) -> tuple[float, float]:
    """The seconds and the peak megabytes of one process."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            shutil.copyfile(photos[number % len(photos)], Path(folder, f"{number}.jpg"))
        output = Path(folder, "results.jsonl")
        command = [sys.executable, "-m", "boxcull", "detect", folder, "-m", model, "-o", output]
        start = perf_counter()
        peak = subprocess.check_output([sys.executable, "-c", _PEAK, *command])
        seconds = perf_counter() - start
        if (records := output.read_bytes().count(b"\n")) != count:
            raise DisagreementError(f"{records} records for {count} images")
    return seconds, int(peak) / _PEAK_UNITS_IN_MB


def _bare(model: Path, photos: list[Path], settings: Settings) -> float:
    import cv2
    import onnxruntime

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    feeds = [{name: to_blob(letterbox(cv2.imread(str(photo))))} for photo in photos[:16]]
    session.run(None, feeds[0])
    start, runs = perf_counter(), 0
    while perf_counter() - start < settings.seconds:
        session.run(None, feeds[runs % len(feeds)])
        runs += 1
    return (perf_counter() - start) / runs
