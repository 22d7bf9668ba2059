"""The wall-clock time of `boxcull nms` on a large CSV file: start, read, suppress and write."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.results import Result
from benchmarks.scenes import scene
from benchmarks.settings import Settings
from benchmarks.startup import Startup

BOXES = 1_000_000


@dataclass(frozen=True)
class SuppressCsv:
    images: int
    must: float

    def __call__(self, settings: Settings) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            given, kept = Path(folder, "boxes.csv"), Path(folder, "kept.csv")
            self._write(given, settings.rng())
            command = ["-m", "boxcull", "nms", str(given), "-o", str(kept)]
            return Startup(command, self.must)(settings)

    def _write(self, path: Path, rng: np.random.Generator) -> None:
        with path.open("w") as file:
            file.write("image,x1,y1,x2,y2,score,class\n")
            for image in range(self.images):
                boxes, scores, class_ids = scene(BOXES // self.images, rng, classes=80)
                row = f"{image}.jpg,%.2f,%.2f,%.2f,%.2f,%.4f,kind %d"
                np.savetxt(file, np.column_stack([boxes, scores, class_ids]), row)
