"""The wall-clock time of new processes, the interpreter's own start included."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.results import Figure, Result
from benchmarks.scenes import head
from benchmarks.settings import Settings

IMPORT = """
import sys, boxcull
heavy = {"numpy", "numba", "cv2", "onnxruntime", "PIL", "rich", "torch"} & set(sys.modules)
assert not heavy, f"import boxcull loads {heavy}"
"""
FIRST_RESULT = """
import os, boxcull, numpy
transform = boxcull.Transform.letterbox((1080, 1920), 640)
assert len(boxcull.postprocess(numpy.load(os.environ["RAW_OUTPUT"]), transform))
"""


@dataclass(frozen=True)
class Startup:
    """A row that runs Python with these arguments. If `cold`, no compiled kernel is on disk."""

    arguments: Sequence[str]
    must: float | None = None
    goal: float | None = None
    cold: bool = False

    def __call__(self, settings: Settings) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "output.npy")
            np.save(output, head(settings.rng()))
            environment = os.environ | {"RAW_OUTPUT": str(output)}
            if self.cold:
                seconds = self._run(environment | {"NUMBA_CACHE_DIR": folder})
            else:
                self._run(environment)
                runs = 3 if settings.quick else 7
                seconds = statistics.median(self._run(environment) for _ in range(runs))
        return Result([Figure(seconds, self.must, self.goal, at_most=True, unit=" s")], {})

    def _run(self, environment: dict[str, str]) -> float:
        command = [sys.executable, *self.arguments]
        start = perf_counter()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        return perf_counter() - start
