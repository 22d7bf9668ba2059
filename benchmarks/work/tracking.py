"""Following the objects of the MOTChallenge sequences, frame by frame."""

import os
from pathlib import Path
from typing import Any

from trackers import ByteTrackTracker

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.sequences import read_mot
from benchmarks.settings import Settings, UnavailableError
from boxcull.interop import to_supervision


def update(settings: Settings) -> Work:
    assets = Path(os.environ.get("BOXCULL_ASSETS", ""))
    if not (assets / "mot").is_dir():
        raise UnavailableError("set BOXCULL_ASSETS to a folder with mot/")
    inputs = [(x.found, not n) for frames in read_mot(assets) for n, x in enumerate(frames)]

    def stepping(tracker: Any) -> Any:
        def step(found: Any, first: bool) -> Any:
            if first:
                tracker.reset()
            return tracker.update(found)

        return step

    def compare(given: tuple, ours: boxcull.Detections, theirs: Any, name: str) -> set[str]:
        # Two trackers differ by design, so ours need only follow most of what theirs does.
        boxes = theirs.xyxy[theirs.tracker_id >= 0]
        lacking = (boxcull.iou(boxes, ours.boxes).max(axis=1, initial=0) < 0.5).sum()
        if 2 * lacking > len(boxes):
            raise DisagreementError(f"{lacking} of its {len(boxes)} tracks are not among ours")
        return {"a track that only the peer reports"} if lacking else set()

    peer = Contender(stepping(ByteTrackTracker()), lambda x: (to_supervision(x[0]), x[1]))
    ours = Contender(stepping(boxcull.Tracker()), tuple)
    return Work(inputs, ours, {"trackers ByteTrack": peer}, compare)
