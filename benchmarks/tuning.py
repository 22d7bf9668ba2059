"""The time of `tune`'s search, once the model has run."""

import os
import statistics
from pathlib import Path
from time import perf_counter

from benchmarks.recordings import SIDE, YOLOV8, recordings
from benchmarks.results import Figure, Result
from benchmarks.settings import Settings, UnavailableError


def search(settings: Settings, objective: str) -> Result:
    """The whole default grid, with the report on the held-out images."""
    from boxcull import Transform
    from boxcull.evaluation.evaluating import classes_of
    from boxcull.evaluation.recording import Recording
    from boxcull.evaluation.search import Objective
    from boxcull.evaluation.truth import Truth
    from boxcull.evaluation.tuning import search_recordings, split
    from boxcull.formats.labels import read_labels

    path = Path(os.environ.get("BOXCULL_ASSETS", ""), "coco", "instances.json")
    if not path.exists():
        raise UnavailableError("set BOXCULL_ASSETS to a folder with coco/instances.json")
    labels = read_labels(path)
    images = sorted(labels.images, key=lambda image: image.name)
    kept = [
        Recording.of(output, Transform.letterbox(shape, SIDE), {}).trimmed()
        for output, shape in recordings(YOLOV8, settings)
    ]
    times = []
    for _ in range(2 if settings.quick else 4):
        start = perf_counter()
        truth = Truth(images, classes_of(kept[0], labels))
        tuning = search_recordings(kept, truth, split(len(kept), 0.5), Objective(objective), {}, {})
        times.append(perf_counter() - start)
    # The first run may compile.
    figure = Figure(statistics.median(times[1:]), 5, at_most=True, unit=" s")
    return Result([figure], {}, [f"{tuning.tried:,} settings"])
