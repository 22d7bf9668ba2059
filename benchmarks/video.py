"""The frames a second of `boxcull detect` on a video, as a share of the bare model's."""

import os
import statistics
import tempfile
from pathlib import Path
from time import perf_counter

from benchmarks.results import Figure, Result
from benchmarks.settings import Settings, UnavailableError


def detect(
    settings: Settings, flags: str, must: float | None = None, goal: float | None = None
) -> Result:
    """The whole command on all cores, from loading the model on, but not Python's start."""
    import onnxruntime

    import boxcull
    from boxcull.cli import main

    assets = Path(os.environ.get("BOXCULL_ASSETS", "")).absolute()
    model, video = assets / "models" / "yolov8n.onnx", assets / "video" / "street.mp4"
    if not (model.exists() and video.exists()):
        raise UnavailableError("set BOXCULL_ASSETS to a folder with video/street.mp4 and models/")
    session = onnxruntime.InferenceSession(model)
    frames = boxcull.Video(video)
    inputs = {session.get_inputs()[0].name: boxcull.preprocess(next(iter(frames)).image, 640)[0]}
    count = sum(1 for _ in frames)

    def command(*more: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            outputs = [flag.format(folder) for flag in flags.split()]
            if main(["detect", str(video), "-m", str(model), *outputs, *more]):
                raise RuntimeError("boxcull detect failed")

    def bare() -> None:
        for _ in range(count):
            session.run(None, inputs)

    command("--stride", "50")  # It may compile.
    samples: dict[str, list[float]] = {"boxcull": [], "session.run": []}
    for _ in range(1 if settings.quick else 3):
        for times, work in zip(samples.values(), (command, bare), strict=True):
            start = perf_counter()
            work()
            times.append((perf_counter() - start) / count)
    seconds = {name: statistics.median(times) for name, times in samples.items()}
    share = seconds["session.run"] / seconds["boxcull"]
    return Result([Figure(share, must, goal, against="session.run")], seconds, [f"{count} frames"])
