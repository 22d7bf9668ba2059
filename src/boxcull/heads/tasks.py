"""What a head gives besides boxes, after its scores: masks, keypoints or an angle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxcull.arrays import Floats, Indices, Shape, all_finite, as_floats
from boxcull.geometry.masks import Masks
from boxcull.geometry.rotated import bounds_of
from boxcull.geometry.transform import Transform
from boxcull.heads.protocol import Candidates
from boxcull.heads.reading import (
    NORMALIZED_REACH,
    SLACK,
    Clues,
    are_angles,
    are_probabilities,
    middle,
    sample,
    to_pixels,
)

COCO_POSE = (17, 3)


@dataclass(frozen=True)
class Task:
    """Boxes alone."""

    suffix = ""
    layout = ""

    @property
    def channels(self) -> int:
        return 0

    def is_evident(self, rows: Any) -> bool:
        return True

    def complete(
        self, found: Candidates, rows: Any, outputs: Sequence[Any], scale: Floats | None
    ) -> Candidates:
        """Add to candidates whose sources are among `rows`. `scale` is for normalised output."""
        return found

    def _extras(self, rows: Any, sources: Any) -> Floats:
        extras = as_floats(rows[sources, rows.shape[1] - self.channels :], "output")
        if not all_finite(extras):
            raise ValueError(f"output has NaN or infinity in its{self.layout[1:]}: check the model")
        return extras


@dataclass(frozen=True)
class Segment(Task):
    output: int  # The one that holds the prototypes.
    shape: tuple[int, ...]
    input_shape: Shape | None
    suffix = "-seg"
    layout = ", mask coefficients"

    @property
    def channels_first(self) -> bool:
        # Prototypes number 32 in every known model, and are otherwise fewer than a side's pixels.
        first, second, last = self.shape
        if first == last and self.input_shape:
            return second * self.input_shape[1] == last * self.input_shape[0]
        return first == 32 or (last != 32 and first <= last)

    @property
    def channels(self) -> int:
        return self.shape[0 if self.channels_first else 2]

    def implied_input(self) -> Shape:
        height, width = self.shape[1:] if self.channels_first else self.shape[:2]
        return 4 * height, 4 * width

    def complete(
        self, found: Candidates, rows: Any, outputs: Sequence[Any], scale: Floats | None
    ) -> Candidates:
        def masks(wanted: Indices, boxes: Floats, transform: Transform) -> Masks:
            from boxcull.heads.prototypes import assemble_masks

            prototypes = outputs[self.output][:]
            planes = prototypes if self.channels_first else prototypes.transpose(2, 0, 1)
            down, across = np.divide(transform.input_shape, planes.shape[1:])
            if abs(down / across - 1) > 0.1:
                raise ValueError(
                    f"mask prototypes of {planes.shape[1:]} cells do not suit an input of "
                    f"{transform.input_shape}: use the size that the model was run at"
                )
            coefficients = self._extras(rows, np.take(found.source_indices, wanted))  # type: ignore[arg-type]
            return assemble_masks(coefficients, planes, boxes, transform)

        return found._replace(masks=masks)


@dataclass(frozen=True)
class Pose(Task):
    shape: Shape  # The number of keypoints, and of values for each.
    suffix = "-pose"
    layout = ", keypoints"

    @property
    def channels(self) -> int:
        return self.shape[0] * self.shape[1]

    def is_evident(self, rows: Any) -> bool:
        """Coordinates are too high for scores, unless normalised, and then are rarely near 0."""
        best = rows[:, 4].argmax()
        some = np.concatenate((sample(rows), rows[best : best + 1]))
        points = some[:, -self.channels :].reshape(len(some), *self.shape)
        if self.shape[1] == 3 and not are_probabilities(points[..., 2]):
            return False
        if self.shape[1] == 2 and self.channels % 3 == 0:
            thirds = points.reshape(len(some), -1)[:, 2::3]
            if are_probabilities(thirds) and not are_probabilities(points):
                return False
        if some[:, :4].max() > NORMALIZED_REACH:
            return bool((points[..., :2].max(axis=0) > NORMALIZED_REACH).all())
        return bool(middle(points[..., :2]) > 0.05)

    def complete(
        self, found: Candidates, rows: Any, outputs: Sequence[Any], scale: Floats | None
    ) -> Candidates:
        def keypoints(wanted: Indices) -> Floats:
            sources = found.source_indices[wanted]  # type: ignore[index]
            points = self._extras(rows, sources).reshape(len(wanted), *self.shape)
            if scale is not None:
                to_pixels(points[..., :2], scale[:2])
            return points

        return found._replace(keypoints=keypoints)


@dataclass(frozen=True)
class Rotated(Task):
    """Its candidates come with a centre and a size in place of corners."""

    suffix = "-obb"
    layout = ", angle"

    @property
    def channels(self) -> int:
        return 1

    def is_evident(self, rows: Any) -> bool:
        """An angle strays from 0..1, or at least is not near 0 all over the background."""
        some, angles = sample(rows), rows[:, -1]
        strays, usual = not are_probabilities(angles), middle(some[:, -1])
        if not (strays or usual > SLACK) or not are_angles(angles) or some[:, 2:4].min() < 0:
            return False
        scores = some[:, 4:-1]
        return are_probabilities(scores) and bool(strays or usual > SLACK + 10 * middle(scores))

    def complete(
        self, found: Candidates, rows: Any, outputs: Sequence[Any], scale: Floats | None
    ) -> Candidates:
        rotated = np.concatenate((found.boxes, self._extras(rows, found.source_indices)), axis=1)
        sizes = rotated[:, 2:4]
        np.maximum(sizes, 0, out=sizes)
        return Candidates(bounds_of(rotated), *found[1:4], rotated)


def main_output(clues: Clues) -> tuple[int, Segment | None] | None:
    """The output with a row for each candidate, and the mask prototypes if there are any."""
    by_rank = [[i for i, shape in enumerate(clues.shapes) if len(shape) == n] for n in range(5)]
    # Some YOLOv5 exports also give the undecoded map of each stride, which adds nothing.
    tables, maps, undecoded = by_rank[2:]
    if len(tables) != 1 or len(maps) > 1 or 1 + len(maps) + len(undecoded) != len(clues.shapes):
        return None
    return tables[0], Segment(maps[0], clues.shapes[maps[0]], clues.input_shape) if maps else None


def tasks_for(clues: Clues, segment: Segment | None, extra_channels: int | None) -> Iterator[Task]:
    """The tasks that could fill this many channels, or any number."""
    if segment:
        tasks: list[Task] = [segment]
    elif clues.keypoint_shape:
        tasks = [Pose(clues.keypoint_shape)]
    elif extra_channels is None:
        tasks = [Task(), Rotated(), Pose(COCO_POSE)]
    else:
        tasks = [Task(), Rotated()]
        tasks += [Pose((extra_channels // n, n)) for n in (3, 2) if extra_channels >= n]
    return (task for task in tasks if extra_channels in (None, task.channels))
