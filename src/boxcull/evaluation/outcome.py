"""What tuning says."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from boxcull.arrays import Floats
from boxcull.evaluation.report import Evaluation
from boxcull.evaluation.search import COARSE_SCORES, Objective
from boxcull.formats.records import PathLike
from boxcull.formats.settings import write_settings
from boxcull.formats.writing import write_atomically
from boxcull.suppression.methods import Decaying, SoftNMS


def method_name(method: str | Decaying) -> str:
    """As it is typed on the command line."""
    if isinstance(method, str):
        return method
    name = "soft" if isinstance(method, SoftNMS) else "matrix"
    if method.decay == "linear":
        return f"{name},decay=linear"
    return name if method.sigma is None else f"{name},sigma={method.sigma:g}"


class Grid(NamedTuple):
    """A value for each IoU threshold (down) and score threshold (across). None is the given one."""

    title: str
    ious: list[float | None]
    scores: list[float | None]
    values: Floats

    def coarse(self, also: float | None = None) -> "Grid":
        """With score thresholds in steps of 0.05, and that one."""
        shown = [n for n, each in enumerate(self.scores) if each in (*COARSE_SCORES, also, None)]
        return self._replace(scores=[self.scores[n] for n in shown], values=self.values[:, shown])


class Curve(NamedTuple):
    """One point for each score threshold."""

    recall: Floats
    precision: Floats


class Trial(NamedTuple):
    """Options that differ from the Detector's, and how they did on the held-out images."""

    changes: dict[str, Any]
    held_out: Evaluation


@dataclass(frozen=True)
class Sweep:
    """What `tune` gives without labels: the mean number of detections in an image, by setting."""

    grid: Grid

    def plot(self, path: PathLike) -> None:
        """Draw it into a .png, .svg or .pdf file."""
        from boxcull.evaluation.plots import picture_of

        write_atomically(path, [picture_of(self, Path(path))])


@dataclass(frozen=True, repr=False)
class Tuning(Sweep):
    """The best setting found, and what it gains on images that had no part in the search.

    Attributes:
        grid: The objective (for mAP, F1) of the best method, on the images searched on.
        options: All the options for a Detector, those that it had before among them.
        before: The starting point: the defaults, or whatever options were given.
        after: The best setting.
        methods: The best of each method, with one setting for all classes.
        overall: The best setting on all images, which flatters it. `evaluate` gives the same.
        interval: Where the gain lies with 95% confidence, by resampling images. None for mAP.
        curves: Precision against recall on the held-out images, before and after.
        tried: How many settings were compared.
    """

    objective: Objective
    options: dict[str, Any]
    before: Trial
    after: Trial
    methods: list[Trial]
    overall: Evaluation
    interval: tuple[float, float] | None
    curves: tuple[Curve, Curve]
    held_out_images: list[str]
    tried: int
    notes: list[str] = field(default_factory=list)

    def gain_of(self, trial: Trial) -> float:
        """In the objective, on the held-out images. It may be negative."""
        after, before = (
            each.boxes.map if self.objective.name == "map" else getattr(each, self.objective.name)
            for each in (trial.held_out, self.before.held_out)
        )
        return (after or 0.0) - (before or 0.0)

    @property
    def gain(self) -> float:
        return self.gain_of(self.after)

    def save(self, path: PathLike) -> None:
        """Write the TOML file that `Detector(config=...)` and `--config` read."""
        write_settings(path, self.options)

    def __repr__(self) -> str:
        return f"Tuning({self.after.changes}, held-out {self.objective.name} {self.gain:+.4f})"
