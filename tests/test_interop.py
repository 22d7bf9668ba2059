import json

import numpy as np
import pytest

from boxcull import Detections, Masks, convert_boxes, interop, iou

SHAPE = (90, 160)
NAMES = {0: "cat", 1: "dog", 2: "bird"}
ROTATED = np.array([[40, 30, 40, 20, 0.4], [140, 70, 20, 30, 2.0], [9, 9, 4, 2, 0]])
FOUND = Detections(
    convert_boxes(ROTATED, "cxcywhr", "xyxy"),
    [0.9, 0.6, 0.3],
    [2, 0, 0],
    class_names=NAMES,
    source_indices=[7, 3, 5],
    masks=Masks.from_polygons([[[10, 10, 80, 20, 30, 70]], [[90, 90, 160, 90, 160, 9]], []], SHAPE),
    keypoints=np.random.default_rng(0).random((3, 5, 3)),
)


@pytest.fixture
def sv():
    return pytest.importorskip("supervision")


@pytest.fixture
def result():
    results = pytest.importorskip("ultralytics.engine.results")
    torch = pytest.importorskip("torch")
    return lambda **parts: results.Results(
        np.zeros((*SHAPE, 3), np.uint8), "", NAMES, **{k: torch.tensor(v) for k, v in parts.items()}
    )


def test_records_are_plain_and_complete():
    records = json.loads(json.dumps(interop.to_records(FOUND.replace(rotated_boxes=ROTATED))))
    assert [records[0][key] for key in ("label", "angle", "source_index")] == ["bird", 0.4, 7]
    assert [records[1][key] for key in ("x1", "y1", "x2", "y2")] == FOUND.boxes[1].tolist()
    assert Masks.from_rle([record["mask"] for record in records]) == FOUND.masks
    assert [record["keypoints"] for record in records] == FOUND.keypoints.tolist()
    assert interop.to_records(FOUND[:0]) == []


def test_pandas_takes_records():
    table = pytest.importorskip("pandas").DataFrame(interop.to_records(FOUND))
    assert table.groupby("label").score.max().to_dict() == {"bird": 0.9, "cat": 0.6}


@pytest.mark.parametrize("count", [0, 3])
def test_supervision_round_trips(sv, count):
    found = FOUND[:count]
    theirs = interop.to_supervision(found)
    assert isinstance(theirs.mask, sv.CompactMask)
    assert np.array_equal(theirs.mask.to_dense(), found.masks.to_dense())
    assert interop.from_supervision(theirs, class_names=NAMES) == found
    theirs.mask = theirs.mask.to_dense()
    assert interop.from_supervision(theirs, class_names=NAMES) == found
    poses = found.replace(masks=None)
    theirs = interop.to_supervision_keypoints(poses)
    assert interop.from_supervision(theirs, class_names=NAMES, image_shape=SHAPE) == poses


def test_rotated_boxes_and_unnamed_classes_come_back(sv):
    found = FOUND.replace(rotated_boxes=ROTATED, class_names=None)
    back = interop.from_supervision(interop.to_supervision(found))
    assert np.diag(iou(back.rotated_boxes, ROTATED, box_format="cxcywhr")) == pytest.approx(1)
    assert not back.class_names


def test_bare_keypoints_get_boxes(sv):
    back = interop.from_supervision(sv.KeyPoints(np.array([[[0.0, 0], [5, 9], [8, 2]]])))
    assert back.to_array().tolist() == [[5, 2, 8, 9, 1, 0]]


def test_what_has_no_place_must_be_dropped_by_name(sv):
    theirs = sv.Detections(FOUND.boxes, tracker_id=np.arange(3), data={"age": np.ones(3)})
    with pytest.raises(ValueError, match="'age'"):
        interop.from_supervision(theirs)
    assert interop.from_supervision(theirs, drop=["age"]).track_ids.tolist() == [0, 1, 2]


def test_track_ids_go_there_and_back(sv):
    tracks = FOUND.replace(track_ids=[7, 3, 9], masks=None)
    theirs = interop.to_supervision(tracks)
    assert theirs.tracker_id.tolist() == [7, 3, 9]
    for there in (theirs, interop.to_supervision_keypoints(tracks)):
        assert interop.from_supervision(there).track_ids.tolist() == [7, 3, 9]
    assert [row["track_id"] for row in interop.to_records(tracks)] == [7, 3, 9]


def test_points_hidden_by_hand_are_not_silently_shown(sv):
    theirs = interop.to_supervision_keypoints(FOUND.replace(masks=None))
    theirs.visible = ~theirs.visible
    with pytest.raises(ValueError, match="'visible'"):
        interop.from_supervision(theirs)


def test_ultralytics_results(result):
    rows, dense = FOUND.to_array(), FOUND.masks.to_dense().astype(np.uint8)
    found = interop.from_ultralytics(result(boxes=rows, masks=dense, keypoints=FOUND.keypoints))
    assert found == FOUND.replace(source_indices=None)
    letterboxed = np.pad(dense.repeat(2, 1).repeat(2, 2), [(0, 0), (6, 7), (0, 0)])
    assert interop.from_ultralytics(result(boxes=rows, masks=letterboxed)).masks == FOUND.masks
    rotated = interop.from_ultralytics(result(obb=np.hstack([ROTATED, rows[:, 4:]])))
    assert rotated.rotated_boxes == pytest.approx(ROTATED)
    assert rotated.boxes == pytest.approx(FOUND.boxes)
    tracked = interop.from_ultralytics(result(boxes=np.insert(rows, 4, [7, 3, 9], axis=1)))
    assert tracked.track_ids.tolist() == [7, 3, 9]
    with pytest.raises(ValueError, match="no boxes"):
        interop.from_ultralytics(result(probs=[0.2, 0.8]))


def test_a_list_of_results_is_explained():
    with pytest.raises(TypeError, match=r"model\(image\)\[0\]"):
        interop.from_ultralytics([])
