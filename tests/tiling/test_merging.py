import functools

import numpy as np
import pytest

import boxcull
from boxcull import Detections, Tiled, merge_tiles, tile_windows
from tests.ideal import GEOMETRIES, find, paint

WINDOWS = [[0, 0, 640, 640], [512, 0, 1152, 640]]


def merged(left, right, **options):
    """From rows of x1, y1, x2, y2, score, in the image's pixels."""
    parts = [
        Detections.from_array(np.reshape(rows, (-1, 5)) - (x, 0, x, 0, 0), ("box", "score"))
        for rows, x in ((left, 0), (right, 512))
    ]
    return merge_tiles(parts, WINDOWS, **options).to_array(("box", "score")).tolist()


def test_a_fragment_gives_way_to_its_whole_object():
    whole = [560, 100, 760, 200]
    assert merged([560, 100, 640, 200, 0.9], [*whole, 0.8]) == [[*whole, 0.9]]


def test_fragments_are_joined():
    found = merged([300, 100, 640, 200, 0.7], [512, 100, 900, 200, 0.8])
    assert found == [[300, 100, 900, 200, 0.8]]


def test_a_small_object_in_front_of_a_large_one_stays():
    large, small = [520, 100, 630, 400, 0.9], [550, 200, 580, 240, 0.8]
    assert merged([large, small], [large, small]) == [large, small]
    assert merged([large], [small]) == [large, small]


def test_detections_of_one_tile_never_remove_each_other():
    pair = [[100, 100, 200, 200, 0.9], [105, 100, 205, 200, 0.8]]
    assert merged(pair, []) == pair
    assert merged(pair, [], max_detections=1) == merged(pair, [], score_threshold=0.85) == pair[:1]
    assert merged([], []) == merged(pair, [], score_threshold=0.95) == []


def test_a_resized_tile_is_scaled_back():
    found = Detections([[10, 10, 20, 20]], [0.5], image_shape=(50, 100))
    assert merge_tiles([found], [[100, 0, 300, 200]]).boxes.tolist() == [[120, 40, 140, 80]]


def test_there_is_no_sliver():
    assert tile_windows((512, 1000), 512, 24).tolist() == [[0, 0, 512, 512], [488, 0, 1000, 512]]


@pytest.mark.parametrize("width", [1, 99, 100, 101, 180, 181, 1234])
def test_windows_are_full_and_cover_the_image(width):
    x1, _, x2, _ = tile_windows((100, width), 100, 0.2).T
    assert (x1[0], x2[-1]) == (0, width)
    assert (x2 - x1 == min(width, 100)).all()
    assert (x2[:-1] - x1[1:] >= 20).all()


def bars_apart(rng, shape, slanted):
    """Up to twice a tile long, with bounds that do not meet."""
    bars, bounds = [], []
    for _ in range(40):
        length = rng.uniform(24, 300 if len(bars) < 2 else 80)
        angle = rng.uniform(0, np.pi) if slanted else rng.integers(2) * np.pi / 2
        bar = [*rng.uniform(0, shape[::-1]), length, rng.uniform(12, 20), angle]
        reach = np.abs([[np.cos(angle), np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ bar[2:4]
        box = np.concatenate([bar[:2] - reach / 2 - 2, bar[:2] + reach / 2 + 2])
        inside = box.min() >= 0 and (box[2:] <= shape[::-1]).all()
        if inside and not (bounds and boxcull.iou([box], bounds).any()):
            bars.append(bar)
            bounds.append(box)
    return bars


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize(("down", "across"), [(1, 2), (3, 1), (2, 2), (2, 3), (2, 4), (3, 3)])
def test_an_ideal_detector_gets_every_object_back_once(geometry, down, across):
    shape = 32 + 128 * down, 32 + 128 * across
    assert len(tile_windows(shape, 160)) == down * across
    detect = functools.partial(find, geometry=geometry)
    for seed in range(12):
        # Upright boxes alone cannot tell that two pieces of a slanted bar belong together.
        slanted = geometry in ("rotated_boxes", "masks")
        image = paint(shape, bars_apart(np.random.default_rng(seed), shape, slanted))
        truth, found = detect(image), Tiled(detect, 160, whole_image=False)(image)
        assert len(found) == len(truth), seed
        found = found[boxcull.iou(truth.boxes, found.boxes).argmax(axis=1)]
        if geometry == "rotated_boxes":
            assert boxcull.pairwise_overlap(truth, found).diagonal().min() > 0.75, seed
            continue
        assert np.array_equal(found.boxes, truth.boxes), seed
        assert found.masks == truth.masks, seed
        if geometry == "keypoints":
            np.testing.assert_allclose(found.keypoints, truth.keypoints, atol=1e-3)


@pytest.mark.parametrize(
    ("windows", "options", "message"),
    [
        (WINDOWS[:1], {}, "one Detections for each window"),
        ([[0, 0, 5, 5], [9, 0, 4, 5]], {}, "x1, y1, x2, y2"),
        ([[0, 0, 5, 5], [0.5, 0, 4, 5]], {}, "whole pixels"),
        (WINDOWS, {"image_shape": (640, 640)}, "outside"),
        (WINDOWS, {"method": "soft"}, "a method itself"),
    ],
)
def test_errors(windows, options, message):
    with pytest.raises(ValueError, match=message):
        merge_tiles([Detections([], [])] * 2, windows, **options)
