"""Detections in, the same objects with lasting ids out."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from boxcull.arrays import FLOAT64, INT64, Shape, as_fraction, as_limit, as_number
from boxcull.detections import Detections
from boxcull.geometry.overlap import box_shapes
from boxcull.geometry.pairwise import pairwise
from boxcull.names import NO_NAMES
from boxcull.operations.inputs import require_detections
from boxcull.options import SuppressionOptions, Threshold
from boxcull.rules import ByClass, above, read_rules
from boxcull.tracking import tracks
from boxcull.tracking.association import associate
from boxcull.tracking.carrying import Carrier, has_geometry
from boxcull.tracking.tracks import COUNTS, REALS, Frame, Settings

DEFAULT_SCORE = 0.25
LOW_SCORE = 0.1
_NONE = np.array([-1])


class Tracker:
    """Gives objects lasting ids and steady boxes, over the frames of one stream.

    Args:
        score_threshold: Scores above this start tracks: one number, or one for each class.
        low_score: Scores above this, but not above the threshold, only keep tracks going.
        smoothing: From 0, which gives each detection's own box, to 1.
        bridge: For up to this many frames without a detection, a track is reported where it is
            expected.
        max_missed: For up to this many frames without a detection, a track keeps its id.
        min_hits: A track is reported once it has been seen in this many frames in a row; in the
            stream's first frame, at once.
    """

    def __init__(
        self,
        *,
        score_threshold: Threshold = DEFAULT_SCORE,
        low_score: float = LOW_SCORE,
        smoothing: float = 0.5,
        bridge: int = 3,
        max_missed: int = 30,
        min_hits: int = 2,
    ) -> None:
        self.score_threshold = _checked(score_threshold)
        self.low_score = as_fraction(low_score, "low_score")
        self._settings = Settings(
            as_limit(min_hits, "min_hits"),
            as_limit(max_missed, "max_missed"),
            as_limit(bridge, "bridge"),
            as_fraction(smoothing, "smoothing"),
        )
        self.reset()

    def reset(self) -> None:
        """Forget all tracks, as for a new stream. Ids start again at 1."""
        self._reals, self._counts = np.empty((0, REALS)), np.empty((0, COUNTS), INT64)
        self._tracks = self._last_id = self._frames = 0
        self._carrier, self._names = Carrier(), NO_NAMES
        self._shape: Shape | None = None
        self._threshold: float | ByClass | None = None

    def update(self, detections: Detections) -> Detections:
        """Take the next frame's detections, and give the tracks in it, oldest first.

        Their `source_indices` are those of their detections, or else these detections' rows, and
        -1 where a track is bridged. Call it for frames with no detections too.
        """
        require_detections(detections, "update", "Detections(boxes, scores, class_ids)")
        frame = Frame(
            detections.boxes.astype(FLOAT64, order="C"),
            detections.scores.astype(FLOAT64),
            detections.class_ids.copy(),
        )
        standing = self._standing(detections)
        if detections.image_shape != self._shape:
            self._resize(detections.image_shape)
        count, settings = self._tracks, self._settings
        self._make_room(count + len(standing))
        reals, counts = self._reals[:count], self._counts[:count]
        both = np.empty((count + len(standing), 4))
        tracks.advance(reals, counts, settings.smoothing, both)
        both[count:] = frame.boxes
        associate(pairwise(box_shapes(both, "iou"), count), counts, frame, standing)
        self._tracks, self._last_id = tracks.absorb(
            self._reals,
            self._counts,
            count,
            frame,
            standing,
            settings,
            not self._frames,
            self._last_id,
        )
        self._frames += 1
        return self._report(detections, frame)

    def _standing(self, detections: Detections) -> Any:
        names = detections.class_names
        if names is not self._names or self._threshold is None:
            # An empty frame that was made by hand knows no names, which bridged tracks still need.
            if not len(detections) and not names:
                return np.empty(0, np.uint8)
            options: SuppressionOptions = {"score_threshold": self.score_threshold}
            rules = read_rules(options, names, default_score=DEFAULT_SCORE)
            self._threshold, self._names = rules.score_threshold, names
        sure = above(detections.scores, self._threshold, detections.class_ids)
        return ((detections.scores > self.low_score) | sure).view(np.uint8) + sure

    def _resize(self, shape: Shape | None) -> None:
        """A stream that changes its resolution still shows the same scene."""
        if shape is None:
            return
        if self._shape is not None:
            tracks.resize(self._reals[: self._tracks], np.divide(shape, self._shape)[::-1])
            self._carrier.resize(shape)
        self._shape = shape

    def _make_room(self, rows: int) -> None:
        if rows > len(self._reals):
            self._reals = np.resize(self._reals, (2 * rows, REALS))
            self._counts = np.resize(self._counts, (2 * rows, COUNTS))

    def _report(self, detections: Detections, frame: Frame) -> Detections:
        count, shape = self._tracks, self._shape
        reals, counts = self._reals[:count], self._counts[:count]
        boxes = np.empty((count, 4), detections.boxes.dtype)
        scores, shown = np.empty(count, detections.scores.dtype), np.empty((4, count), INT64)
        size = (math.inf, math.inf) if shape is None else (float(shape[1]), float(shape[0]))
        count = tracks.show(reals, counts, frame, self._settings, size, boxes, scores, shown)
        rows, track_ids, class_ids, sources = shown[:, :count]
        given = detections.source_indices
        found = Detections._adopt(
            boxes=boxes[:count],
            scores=scores[:count],
            class_ids=class_ids,
            source_indices=sources if given is None else np.concatenate((given, _NONE))[sources],
            track_ids=track_ids,
            class_names=self._names,
            image_shape=shape,
        )
        if self._carrier.held is None and not has_geometry(detections):
            return found
        shifts = tracks.drift(reals[rows])
        if not self._settings.smoothing:
            shifts[sources >= 0] = 0
        return self._carrier.attach(found, detections, sources, shifts)


def _checked(threshold: Threshold) -> Threshold:
    """Its numbers; its class names can be checked only against a frame's."""
    if isinstance(threshold, Mapping):
        return {key: as_number(x, f"score_threshold[{key!r}]") for key, x in threshold.items()}
    return as_number(threshold, "score_threshold")
