import pickle

import numpy as np
import pytest

from boxcull import Detections, Tracker, convert_boxes, fuse, suppress

NOTHING = Detections([], [])


def at(x, score=0.9, class_id=0, side=40, **fields):
    return Detections([[x, 10, x + side, 10 + side]], [score], [class_id], **fields)


def follow(frames, **options):
    return list(map(Tracker(**options).update, frames))


def ids(results):
    return [found.track_ids.tolist() for found in results]


def crowd(count=12, frames=40, **fields):
    """Jittery objects that cross, dip in score and drop out."""
    rng = np.random.default_rng(0)
    starts, speeds = rng.uniform(0, 80 * count**0.5, (count, 2)), rng.normal(0, 2, (count, 2))
    for frame in range(frames):
        boxes = np.tile(starts + frame * speeds, 2) + rng.normal([0, 0, 40, 60], 1, (count, 4))
        yield Detections(boxes, rng.uniform(0.12, 1, count), **fields)[rng.random(count) < 0.9]


def test_smoothing_does_not_trail_a_moving_box():
    results = follow(at(x, side=20) for x in range(0, 50, 10))
    assert ids(results) == [[1]] * 5
    assert [found.boxes[0, 0] for found in results] == pytest.approx(range(0, 50, 10), abs=0.1)


def test_a_fast_object_and_a_sudden_pan_keep_one_track():
    assert ids(follow([NOTHING, *(at(30 * n) for n in range(6))]))[2:] == [[1]] * 5
    assert ids(follow(at(23 * max(n - 20, 0)) for n in range(40))) == [[1]] * 40


def test_a_track_lasts_through_low_scores_which_start_none():
    scores = [0.9, 0.9, 0.15, 0.15, 0.15, 0.9]
    results = follow(at(3 * n, score) for n, score in enumerate(scores))
    assert ids(results) == [[1]] * 6
    assert [found.scores[0] for found in results] == pytest.approx(scores)
    assert ids(follow([at(0, 0.15)] * 3)) == [[]] * 3


def test_empty_frames_are_fine_and_ids_belong_to_the_tracker():
    first, second = Tracker(), Tracker()
    assert ids(map(first.update, [NOTHING, NOTHING, at(0), at(0)])) == [[], [], [], [1]]
    assert ids([second.update(at(200))]) == [[1]]
    first.reset()
    assert ids([first.update(at(500))]) == [[1]]


def test_a_class_changes_only_on_lasting_evidence():
    classes = [2] * 10 + [7, 2, 7, 7, 2] + [7] * 15
    results = follow(at(0, class_id=class_id) for class_id in classes)
    shown = [found.class_ids[0] for found in results]
    assert ids(results) == [[1]] * 30
    assert (shown[:15], shown[-5:], np.count_nonzero(np.diff(shown))) == ([2] * 15, [7] * 5, 1)


def test_a_second_label_for_one_object_starts_no_track():
    twice = Detections.concatenate([at(0), at(1, 0.5, 7)])
    assert ids(follow([at(0), twice, twice, twice])) == [[1]] * 4


def test_a_dropout_is_bridged_where_the_object_is_expected():
    seen = [at(5 * n, class_names=["cat"], image_shape=(99, 999)) for n in range(21)]
    results = follow([*seen[:15], *[NOTHING] * 5, seen[20]], score_threshold={"cat": 0.5})
    assert ids(results[14:]) == [[1]] * 4 + [[]] * 2 + [[1]]
    bridged = results[17]
    assert bridged.boxes[0] == pytest.approx(seen[17].boxes[0], abs=0.1)
    assert (bridged.labels, bridged.image_shape) == (["cat"], (99, 999))
    assert bridged.source_indices.tolist() == [-1]


@pytest.mark.parametrize(
    ("frames", "options", "last"),
    [
        ([at(0)] * 3 + [NOTHING], {}, []),
        ([at(0)] * 20 + [NOTHING], {"bridge": 0}, []),
        ([at(0), NOTHING, NOTHING, at(0)], {"max_missed": 2}, [1]),
        ([at(0), NOTHING, NOTHING, at(0), at(0)], {"max_missed": 1}, [2]),
        ([NOTHING, at(0)], {"min_hits": 1}, [1]),
        ([NOTHING, at(0), NOTHING, at(0)], {}, []),
        ([at(0, side=0)] * 3, {}, []),
        ([at(0, 0.2)] * 3, {"score_threshold": {1: 0.05}}, []),
        ([at(0, 0.07, 1)] * 3, {"score_threshold": {1: 0.05}}, [1]),
        ([at(10 * n, image_shape=(99, 190)) for n in range(16)] + [NOTHING], {}, []),
    ],
)
def test_what_is_reported(frames, options, last):
    assert ids(follow(frames, **options))[-1] == last


def test_no_smoothing_gives_the_detections_own_boxes():
    for given, found in zip(crowd(), follow(crowd(), smoothing=0, bridge=0), strict=True):
        assert len(found)
        assert np.array_equal(found.boxes, given.boxes[found.source_indices])


def test_more_smoothing_is_steadier_and_keeps_the_ids():
    runs = [follow(crowd(), smoothing=strength) for strength in (0, 0.3, 0.5, 1)]
    assert all(ids(run) == ids(runs[0]) for run in runs)
    frames = [at(x) for x in np.random.default_rng(0).normal(50, 1, 80)]
    paths = [[x.boxes[0, 0] for x in follow(frames, smoothing=s)] for s in (0, 0.3, 0.5, 1)]
    assert (np.diff(np.abs(np.diff(paths, 2)).mean(axis=1)) < 0).all()


@pytest.mark.parametrize("unit", [2.0**-20, 1 / 640, 1e6])
def test_any_units_give_the_same_tracks(unit):
    scaled = follow(found.replace(boxes=found.boxes * unit) for found in crowd())
    for ours, expected in zip(scaled, follow(crowd()), strict=True):
        assert ids([ours]) == ids([expected])
        assert ours.boxes / unit == pytest.approx(expected.boxes)


def test_a_thousand_objects_keep_their_ids():
    corners = np.indices((40, 25)).reshape(2, -1).T * 20.0
    order = np.random.default_rng(0).permutation(1000)
    found = Detections(np.hstack([corners, corners + 40]), np.ones(1000))
    last = follow([found, found.replace(boxes=found.boxes + 3)[order]])[-1]
    assert order[last.source_indices].tolist() == (last.track_ids - 1).tolist() == [*range(1000)]


def shaped(*xs, shape=(100, 300)):
    """Objects with every kind of geometry."""
    rotated = np.array([[x + 20, 30, 40, 40, 0.0] for x in xs])
    masks = np.zeros((len(xs), *shape), bool)
    for mask, x in zip(masks, xs, strict=True):
        mask[20:40, x + 10 : x + 30] = True
    points = [[[x + 20, 30, 0.9], [0, 0, 0]] for x in xs]
    boxes = convert_boxes(rotated[:, :4], "cxcywh", "xyxy")
    return Detections(boxes, np.ones(len(xs)), masks=masks, keypoints=points, rotated_boxes=rotated)


@pytest.mark.parametrize("gap", [NOTHING, shaped(0)[:0], shaped(200)])
def test_geometry_moves_with_a_bridged_track(gap):
    frames = [shaped(4 * n, 200)[:: (-1) ** n] for n in range(12)]
    results = follow([*frames, gap, gap, shaped(200, 56)])
    for n, found in enumerate(results):
        expected = shaped(4 * n, 200)
        assert found.track_ids.tolist() == [1, 2]
        assert np.array_equal(found.masks.to_dense(), expected.masks.to_dense())
        for name in ("boxes", "keypoints", "rotated_boxes"):
            assert getattr(found, name) == pytest.approx(getattr(expected, name), abs=0.05)


def test_a_rotated_box_is_steadied_and_stays_in_its_bounds():
    frames = [shaped(50 + n % 2 * 4) for n in range(20)]
    last = follow(frames)[-1]
    assert 71 < last.rotated_boxes[0, 0] < 73.5
    assert last.boxes[0, [0, 2]] == pytest.approx(last.rotated_boxes[0, 0] + [-20, 20])
    assert np.array_equal(follow(frames, smoothing=0)[-1].rotated_boxes, frames[-1].rotated_boxes)


def test_a_bridged_track_never_borrows_geometry():
    plain = Detections(shaped(0, 200).boxes, [1, 1])
    results = follow([*[plain] * 8, shaped(200), shaped(0, 200), plain[1]])[-3:]
    assert ids(results) == [[2], [1, 2], [1, 2]]
    assert results[-1].masks is None


def test_tracks_outlast_a_change_of_frame_size():
    small = [at(100 + 2 * n, image_shape=(100, 300)) for n in range(12)]
    large = [x.replace(boxes=x.boxes * [3, 2, 3, 2], image_shape=(200, 900)) for x in small]
    results = follow(small[:9] + large[9:])
    assert ids(results) == [[1]] * 12
    assert results[9].boxes == pytest.approx(large[9].boxes, abs=0.1)


@pytest.mark.parametrize("rows", [0, 1])
def test_masks_are_not_carried_to_another_frame_size(rows):
    wider = shaped(0, 200, shape=(100, 310))
    results = follow([*[shaped(0, 200)] * 9, wider[:rows], wider])[-2:]
    assert ids(results) == [[1][:rows], [1, 2]]
    assert {found.masks.image_shape for found in results} == {(100, 310)}


@pytest.mark.parametrize("frames", [[*crowd()], [shaped(0, 200)] * 12 + [NOTHING, shaped(0)]])
def test_a_pickled_tracker_goes_on_alike(frames):
    tracker = Tracker()
    results = list(map(tracker.update, frames[:12]))
    results += map(pickle.loads(pickle.dumps(tracker)).update, frames[12:])
    assert results == follow(frames)


def test_the_detections_source_indices_are_kept():
    results = follow([at(0, source_indices=[77])] * 4 + [at(0, source_indices=[77])[:0]])
    assert [found.source_indices.tolist() for found in results[-2:]] == [[77], [-1]]


@pytest.mark.parametrize(
    "option",
    [
        {"smoothing": 2},
        {"low_score": -1},
        {"bridge": 1.5},
        {"max_missed": -1},
        {"min_hits": "2"},
        {"score_threshold": "high"},
        {"score_threshold": {"cat": None}},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Tracker(**option)


def test_a_bad_frame_leaves_the_tracks_as_they_were():
    tracker, cat = Tracker(score_threshold={"cat": 0.5}), at(0, class_names=["cat"])
    with pytest.raises(TypeError, match="Detections"):
        tracker.update(cat.boxes)
    with pytest.raises(ValueError, match="cat"):
        tracker.update(at(0, class_names=["dog"]))
    assert ids([tracker.update(cat)]) == [[1]]


def test_track_ids_stay_with_their_rows():
    parts = [at(0, 0.5, track_ids=[41]), at(1, track_ids=[7]), at(99, 0.7, track_ids=[9])]
    tracks = Detections.concatenate(parts)
    assert ids([tracks, tracks[::-1], tracks[1]]) == [[41, 7, 9], [9, 7, 41], [7]]
    assert ids([suppress(tracks), suppress(tracks, method="merge"), fuse(parts)]) == [[7, 9]] * 3
    assert ids([Detections.from_dict(tracks.to_dict())]) == [[41, 7, 9]]
    assert [line.split()[0] for line in repr(tracks).split("\n")[1:]] == ["track", "41", "7", "9"]
    with pytest.raises(ValueError, match="track_ids"):
        tracks.replace(track_ids=[1])
