"""Frame numbers, times and track ids in files, and MOTChallenge text."""

import pickle

import numpy as np
import pytest

from boxcull import Detections, Masks, Record, read_detections, write_detections
from boxcull.cli import main

PAIR = Detections([[0, 1, 10, 21], [1, 1, 11, 21]], [0.75, 0.5], track_ids=[7, 2])
FRAMES = [Record("a.mp4", PAIR[:0], 0, 0), Record("a.mp4", PAIR, 2, 1 / 15)]
FRAMES += [Record("a.mp4", PAIR[1], 4, 2)]
MOT = "3,7,1.0,2.0,10.0,20.0,0.75,-1,-1,-1\n3,2,2.0,2.0,10.0,20.0,0.5,-1,-1,-1\n"
MOT += "5,2,2.0,2.0,10.0,20.0,0.5,-1,-1,-1\n"


def facts(records):
    return [(r.path, r.frame, r.time, r.detections if len(r.detections) else None) for r in records]


@pytest.mark.parametrize("suffix", ["json", "jsonl", "csv"])
def test_round_trip(tmp_path, suffix):
    records = [*FRAMES, Record("b.jpg", PAIR)]
    write_detections(tmp_path / f"a.{suffix}", records)
    assert facts(read_detections(tmp_path / f"a.{suffix}")) == facts(records)


def test_a_record_is_still_a_pair():
    record = pickle.loads(pickle.dumps(FRAMES[1]))._replace(path="b.mp4")
    assert (*record, record.frame) == ("b.mp4", PAIR, 2)


@pytest.mark.parametrize("moment", [(-1, None), (1.5, None), (None, 1), (1, float("nan")), (1, "")])
def test_bad_moments_are_refused(moment):
    with pytest.raises(ValueError, match="must be"):
        Record("a.mp4", PAIR, *moment)


def test_mot_counts_frames_and_pixels_from_one(tmp_path):
    write_detections(tmp_path / "a.txt", FRAMES, "mot")
    assert (tmp_path / "a.txt").read_text() == MOT
    expected = [(None, 2, None, PAIR), (None, 4, None, PAIR[1])]
    assert facts(read_detections(tmp_path / "a.txt")) == expected


def test_mot_labels_have_classes_and_come_by_track(tmp_path):
    (tmp_path / "gt.txt").write_text("\ufeff2, 1,1,1,5,5,1,3,0.5\r\n\r\n1,2,1,1,5,5,0,7,1\r\n")
    read = read_detections(tmp_path / "gt.txt")
    assert [(r.frame, r.detections.class_ids.tolist()) for r in read] == [(0, [7]), (1, [3])]


@pytest.mark.parametrize(
    "line",
    [
        "0,1,1,1,5,5,1",
        "1.5,1,1,1,5,5,1",
        "1,1,1,1,-5,5,1",
        "1,1,nan,1,5,5,1",
        "1,1,,1,5,5,1",
        "1,1",
    ],
)
def test_a_bad_mot_line_is_named(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"1,1,1,1,5,5,1\n{line}\n")
    with pytest.raises(ValueError, match=r"a\.txt, line 2: "):
        read_detections(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("format", "records", "message"),
    [
        ("coco", FRAMES, "no place for frames"),
        ("plain", [(None, PAIR)], "or tracks"),
        ("mot", [("a.jpg", PAIR)], "frames of a video"),
        ("mot", [*FRAMES, Record("b.mp4", PAIR, 0)], "one video"),
        ("csv", [("a.jpg", PAIR), *FRAMES], "has frames"),
    ],
)
def test_frames_are_never_dropped(tmp_path, format, records, message):
    with pytest.raises(ValueError, match=message):
        write_detections(tmp_path / "file", records, format)


@pytest.mark.parametrize(
    ("name", "format"), [("a.json", None), ("a.jsonl", None), ("a.csv", None), ("a.txt", "mot")]
)
def test_nms_keeps_frames_apart(tmp_path, name, format):
    write_detections(tmp_path / name, FRAMES[1:], format)
    for kept in tmp_path / f"kept-{name}", tmp_path / "kept.jsonl":
        assert main(["nms", str(tmp_path / name), "-o", str(kept)]) == 0
        left = [(r.frame, r.detections.track_ids.tolist()) for r in read_detections(kept)]
        assert left == [(2, [7]), (4, [2])]


def test_mot_holds_the_boxes_of_masks_and_keypoints(tmp_path):
    masks = Masks.from_dense(np.ones((2, 30, 30), bool))
    found = PAIR.replace(masks=masks, keypoints=np.ones((2, 1, 2)), image_shape=(30, 30))
    write_detections(tmp_path / "a.txt", [Record("a.mp4", found, 2)], "mot")
    assert (tmp_path / "a.txt").read_text().splitlines() == MOT.splitlines()[:2]
