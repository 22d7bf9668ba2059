"""How well the tracker keeps ids beside trackers' ByteTrack, and how much it steadies a video."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import boxcull
from benchmarks.sequences import Update, accuracy, read_mot, synthetic
from boxcull.interop import from_supervision, to_supervision
from boxcull.tracking.tracker import DEFAULT_SCORE, LOW_SCORE

_LONGEST_BLINK = 3


def steadiness(frames: Iterable[boxcull.Detections]) -> dict[str, tuple[float, int]]:
    """Jitter in pixels and the number of blinks, for the tracks and for their raw detections."""
    tracker = boxcull.Tracker()
    raw, tracked = defaultdict(dict), defaultdict(dict)
    for number, found in enumerate(frames):
        tracks = tracker.update(found.replace(source_indices=None))
        for track, box, row in zip(
            tracks.track_ids, tracks.boxes, tracks.source_indices, strict=True
        ):
            tracked[track][number] = box
            if row >= 0 and found.scores[row] > DEFAULT_SCORE:
                raw[track][number] = found.boxes[row]
    # Both are judged on the same frames: those with three raw detections in a row.
    runs = [
        (track, n) for track, seen in raw.items() for n in seen if {n - 1, n + 1} <= seen.keys()
    ]
    figures = {}
    for name, paths in (("raw", raw), ("tracked", tracked)):
        bends = [
            paths[track][n - 1] - 2 * paths[track][n] + paths[track][n + 1] for track, n in runs
        ]
        gaps = np.concatenate([np.diff(list(path)) - 1 for path in paths.values()])
        blinks = np.count_nonzero((gaps > 0) & (gaps <= _LONGEST_BLINK))
        figures[name] = float(np.abs(bends).mean()), int(blinks)
    return figures


def _bytetrack() -> Update:
    from trackers import ByteTrackTracker

    tracker = ByteTrackTracker()

    def update(found: boxcull.Detections) -> boxcull.Detections:
        tracks = tracker.update(to_supervision(found))
        return from_supervision(tracks[tracks.tracker_id >= 0])

    return update


def main() -> None:
    import av

    if not os.environ.get("BOXCULL_ASSETS"):
        raise SystemExit("set BOXCULL_ASSETS to a folder with mot/, video/ and models/")
    assets = Path(os.environ["BOXCULL_ASSETS"])
    print(f"{'MOTA, IDF1':18}{'boxcull':15}ByteTrack")
    for name, sequences in {"MOTChallenge": read_mot(assets), **synthetic()}.items():
        scores = [
            accuracy(sequences, start) for start in (lambda: boxcull.Tracker().update, _bytetrack)
        ]
        print(
            f"{name:18}" + "   ".join(f"{mota:.3f}, {idf1:.3f}" for mota, idf1 in scores),
            flush=True,
        )
    detector = boxcull.Detector(assets / "models/yolov8n.onnx", score_threshold=LOW_SCORE)
    with av.open(assets / "video/street.mp4") as video:
        frames = (frame.to_ndarray(format="bgr24") for frame in video.decode(video=0))
        for name, (jitter, blinks) in steadiness(map(detector, frames)).items():
            print(f"street.mp4, {name}: jitter {jitter:.2f} px, {blinks} blinks")


if __name__ == "__main__":
    main()
