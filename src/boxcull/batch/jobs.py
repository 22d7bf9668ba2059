"""What is done with each image, the same on a thread here and on a cluster's worker."""

import functools
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import boxcull
from boxcull.batch.views import Views
from boxcull.concurrency import in_groups, in_threads
from boxcull.detections import Detections
from boxcull.detector import Detector
from boxcull.media.images import Pixels, encode_image, read_image

if TYPE_CHECKING:
    from boxcull.batch.cluster import Cluster
    from boxcull.explaining.facts import Explanation

_READ_BY_WINDOW = (".tif", ".tiff")


class Task(NamedTuple):
    path: Path
    picture_suffix: str | None = None  # If a picture is wanted.
    content: bytes | OSError | None = None  # For a worker that cannot reach the file.

    @property
    def source(self) -> Path | bytes:
        if isinstance(self.content, OSError):
            raise self.content
        return self.path if self.content is None else self.content


class Found(NamedTuple):
    path: Path
    detections: Detections
    picture: bytes | None = None
    explanation: "Explanation | None" = None


class Unreadable(NamedTuple):
    path: Path
    error: Exception


Outcome = Found | Unreadable


@dataclass(frozen=True)
class Job:
    views: Views
    font: Path | None = None
    explains: bool = False

    def __call__(self, detector: Any, tasks: Sequence[Task]) -> list[Outcome]:
        if self.views:
            return [self._through_views(detector, task) for task in tasks]
        images = [_read(task) for task in tasks]
        readable = [image for image in images if not isinstance(image, Unreadable)]
        found: list[tuple[Detections, Explanation | None]]
        if self.explains:
            facts = [boxcull.explain(detector, image) for image in readable]
            found = [(each.detections, each) for each in facts]
        else:
            found = [(each, None) for each in detector.detect_batch(readable)]
        return [
            image if isinstance(image, Unreadable) else self._drawn(task, image, *found.pop(0))
            for task, image in zip(tasks, images, strict=True)
        ]

    def _through_views(self, detector: Any, task: Task) -> Outcome:
        detect = self.views.around(detector)
        image = _read(task) if task.picture_suffix else None
        if isinstance(image, Unreadable):
            return image
        try:
            detections = detect(task.source)
        except (OSError, ValueError) as error:
            # Reading and detecting interleave here. If a blank image fails too, the options are
            # at fault, and that ends the job.
            detect(np.zeros((32, 32, 3), np.uint8))
            return _unreadable(task, error)
        return self._drawn(task, image, detections, None)

    def _drawn(
        self, task: Task, image: Pixels | None, found: Detections, facts: "Explanation | None"
    ) -> Found:
        picture = None
        if task.picture_suffix and image is not None:
            picture = encode_image(boxcull.draw(image, found, font=self.font), task.picture_suffix)
        return Found(task.path, found, picture, facts)


def run_job(
    job: Job,
    detector: Detector,
    images: Sequence[Path],
    pictures: Mapping[Path, Path],
    cluster: "Cluster | None" = None,
) -> Generator[Outcome, None, None]:
    """An outcome for each image, in order, with an encoded picture for those in `pictures`."""
    tasks: Iterable[Task] = (
        Task(path, pictures[path].suffix if path in pictures else None) for path in images
    )
    answers: Iterable[list[Outcome]]
    size = 1 if job.views else detector.pace.batch_size
    if cluster and not (job.views and _share_tiles(images, cluster)):
        if job.font:  # It is on this disk, so the drawing is left to the caller.
            tasks = map(Task, images)
        answers = cluster.map(job, in_groups(map(_packed, tasks), size))
    elif job.views or len(images) <= size:
        # One image at a time, which may be huge: its tiles are what runs side by side.
        answers = (job(cluster or detector, group) for group in in_groups(tasks, size))
    else:
        work = functools.partial(job, detector.for_threads())
        answers = in_threads(work, in_groups(tasks, size), detector.pace.runs)
    for outcomes in answers:
        yield from outcomes


def _share_tiles(images: Sequence[Path], cluster: "Cluster") -> bool:
    """Whole files are far less to send, but may be too few for the workers, or too large."""
    return len(images) < cluster.slots() or any(
        path.suffix.lower() in _READ_BY_WINDOW for path in images
    )


def _packed(task: Task) -> Task:
    try:
        return task._replace(content=task.path.read_bytes())
    except OSError as error:
        return task._replace(content=error)


def _read(task: Task) -> Pixels | Unreadable:
    try:
        picture = read_image(task.source)
    except (OSError, ValueError) as error:
        return _unreadable(task, error)
    return picture.pixels if picture.channel_order == "bgr" else picture.copy_as("bgr")


def _unreadable(task: Task, error: Exception) -> Unreadable:
    name, message = repr(str(task.path)), str(error)
    if isinstance(error, ValueError) and name not in message:
        named = message.replace("the image data", name, 1)
        error = ValueError(f"{name}: {message}" if named == message else named)
    return Unreadable(task.path, error.with_traceback(None))
