"""Rotated boxes, masks and keypoints: as columns of `Detections`, and under every method."""

import json
import pickle
from functools import cache

import numpy as np
import pytest

import boxcull
from boxcull import Detections, Masks
from boxcull.formats.files import read_detections, write_detections
from boxcull.suppression import greedy
from tests.reference.from_overlaps import all_at_once, one_at_a_time

THRESHOLDS = [0, 1e-9, 0.05, 0.3, 0.5, 0.9, 1]


@cache
def crowd(count=400):
    """Clusters of near copies, with exact copies, tied scores and empty shapes among them."""
    random = np.random.default_rng(0)
    owners = random.integers(0, count // 8, count)
    jitter = random.choice([0, 0.1, 2], (count, 1))
    rotated = random.uniform([40, 40, 1, 1, -3], [200, 200, 60, 25, 3], (count, 5))[owners]
    rotated = np.float32(np.abs(rotated + jitter * random.normal(0, [1, 1, 1, 1, 0.1], (count, 5))))
    rotated[::37, 2] = 0
    limbs = random.normal(0, 9, (count, 17, 2))[owners] + rotated[:, None, :2]
    crops = [random.random((int(h), int(w))) > 0.1 for w, h in rotated[:, 2:4]]
    return Detections(
        boxcull.convert_boxes(rotated, "cxcywhr", "xyxy"),
        np.float32(random.integers(1, 200, count) / 200),
        owners % 2,
        source_indices=np.arange(count),
        rotated_boxes=rotated,
        keypoints=np.dstack([limbs, random.random((count, 17)).round() * (owners[:, None] > 0)]),
        masks=Masks.from_crops(crops, rotated[:, :2].round(), (300, 320)),
    )


def gaussian(overlaps):
    return np.exp(-(overlaps**2) / 0.5)


@pytest.mark.parametrize("overlap", ["iou", "ios", "mask", "mask_ios", "oks"])
@pytest.mark.parametrize("agnostic", [False, True])
class TestNoPairIsLost:
    def cases(self, overlap, agnostic):
        found = crowd()
        overlaps = boxcull.pairwise_overlap(found, found, overlap=overlap)
        overlaps *= agnostic | (found.class_ids[:, None] == found.class_ids)
        # Also at one of the overlaps and just below it, where a loose bound would show.
        edge = np.sort(overlaps[(overlaps > 0.1) & (overlaps < 0.9)])[99]
        for threshold in map(overlaps.dtype.type, [*THRESHOLDS, edge, np.nextafter(edge, 0)]):
            options = {"overlap": overlap, "class_agnostic": agnostic}
            yield (overlaps, found.scores, threshold), options | {"iou_threshold": threshold}

    @pytest.mark.parametrize("crowded", [-1, 10**9], ids=["tree", "scan"])
    def test_greedy(self, overlap, agnostic, crowded, monkeypatch):
        monkeypatch.setattr(greedy, "CROWDED", crowded)
        for given, options in self.cases(overlap, agnostic):
            assert boxcull.suppress(crowd(), **options) == crowd()[list(one_at_a_time(*given))]

    def test_claims_and_merging(self, overlap, agnostic):
        for given, options in self.cases(overlap, agnostic):
            kept = np.array(list(one_at_a_time(*given)))
            leaders = kept[(given[0][kept] > given[2]).argmax(axis=0)]
            leaders[kept] = kept
            np.testing.assert_array_equal(boxcull.suppressed_by(crowd(), **options), leaders)
            if not overlap.startswith("mask"):
                merged = boxcull.suppress(crowd(), method="merge", **options)
                np.testing.assert_array_equal(merged.source_indices, kept)

    @pytest.mark.parametrize(("method", "loop"), [("soft", one_at_a_time), ("matrix", all_at_once)])
    def test_decay(self, overlap, agnostic, method, loop):
        for given, options in self.cases(overlap, agnostic):
            found, expected = (
                boxcull.suppress(crowd(), method=method, **options),
                loop(*given, gaussian),
            )
            assert len(found) == len(expected)
            scores = [expected[row] for row in found.source_indices]
            np.testing.assert_allclose(found.scores, scores, rtol=1e-4)


@pytest.mark.parametrize("index", [[3, 0, 3], slice(9, 2, -2), [], np.arange(400) % 99 == 0])
def test_every_column_follows_the_rows(index):
    found, picked = crowd(), crowd()[index]
    np.testing.assert_array_equal(picked.keypoints, found.keypoints[index], strict=True)
    np.testing.assert_array_equal(picked.rotated_boxes, found.rotated_boxes[index], strict=True)
    np.testing.assert_array_equal(picked.masks.to_dense(), found.masks.to_dense()[index])


@pytest.mark.parametrize("count", [0, 40])
def test_every_column_survives_joining_and_saving(count, tmp_path):
    found = crowd()[:count]
    assert Detections.concatenate([found[:7], Detections([], []), found[7:]]) == found
    assert Detections.from_dict(json.loads(json.dumps(found.to_dict()))) == found
    write_detections(tmp_path / "results.json", [("a.jpg", found)])
    assert read_detections(tmp_path / "results.json") == [("a.jpg", found)]
    copy = pickle.loads(pickle.dumps(found))
    assert copy == found
    columns = copy.keypoints, copy.rotated_boxes, copy.masks.bounds, copy.masks.areas
    assert not any(column.flags.writeable for column in columns)


@pytest.mark.parametrize("overlap", ["iou", "mask", "oks"])
def test_nothing_in_nothing_out(overlap):
    empty = Detections([], [], masks=[], keypoints=[], rotated_boxes=[], image_shape=(300, 320))
    assert boxcull.suppress(empty, overlap=overlap) == empty
    assert boxcull.pairwise_overlap(empty, crowd()[:3], overlap=overlap).shape == (0, 3)
    assert boxcull.pairwise_overlap(crowd()[:3], empty, overlap=overlap).shape == (3, 0)


@pytest.mark.parametrize(
    "change",
    [
        {"masks": np.ones((2, 300, 320))},
        {"masks": np.ones((1, 320, 300))},
        {"keypoints": np.ones((1, 17, 4))},
        {"keypoints": np.ones((1, 0, 3))},
        {"keypoints": np.full((1, 17, 3), np.nan)},
        {"rotated_boxes": np.ones((2, 5))},
    ],
)
def test_a_column_that_does_not_fit_is_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        crowd()[0].replace(**change)
