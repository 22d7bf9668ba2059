import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boxcull
from benchmarks import scenes
from boxcull import postprocessing, threads
from boxcull.geometry import pairwise
from boxcull.suppression import packing, splitting

LAYOUTS = [
    scenes.scene,
    scenes.four_decades,
    scenes.long_and_thin,
    scenes.identical,
    scenes.zero_area,
    scenes.pile,
    scenes.many_classes,
    lambda count, rng: scenes.scene(count, rng, classes=2),
    lambda count, rng: scenes.scene(count, rng, classes=40),
]


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(splitting, "BOXES_A_THREAD", 300)
    monkeypatch.setattr(pairwise, "_PAIRS_A_THREAD", 100)
    monkeypatch.setattr(postprocessing, "_VALUES_A_THREAD", 100)
    monkeypatch.setattr(packing, "_MANY_LEAVES", 256)
    monkeypatch.setattr(packing, "_SPRAWL", 4)
    yield
    boxcull.set_threads(None)


def on_threads(count, function, *arguments, **options):
    boxcull.set_threads(count)
    return function(*arguments, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("options", [{}, {"score_threshold": 0.3, "max_detections": 900}])
def test_nms_does_not_depend_on_the_threads(layout, options):
    boxes, scores, class_ids = layout(9001, np.random.default_rng(1))
    for threshold, given in [(0.0, scores), (0.45, scores.round(1)), (0.9, scores)]:
        arguments = boxcull.nms, boxes, given, threshold
        alone = on_threads(1, *arguments, class_ids=class_ids, **options)
        for count in (2, 3, 8):
            together = on_threads(count, *arguments, class_ids=class_ids, **options)
            np.testing.assert_array_equal(together, alone, strict=True)


@pytest.mark.parametrize("shape", [(1, 900), (3, 333), (101, 7), (64, 64)])
def test_iou_does_not_depend_on_the_threads(shape):
    a, b = (scenes.pile(count, np.random.default_rng(count)).boxes for count in shape)
    np.testing.assert_array_equal(
        on_threads(5, boxcull.iou, a, b), on_threads(1, boxcull.iou, a, b)
    )


def test_a_batch_keeps_its_order_and_reports_a_bad_image():
    rng = np.random.default_rng(0)
    outputs = np.concatenate([scenes.head(rng) for _ in range(5)])
    assert on_threads(3, boxcull.postprocess_batch, outputs) == [
        boxcull.postprocess(output) for output in outputs
    ]
    outputs[4, 10, 10] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        on_threads(3, boxcull.postprocess_batch, outputs)


def kept_count():
    return len(boxcull.nms(*scenes.scene(9001, np.random.default_rng(1))[:2]))


def test_callers_and_nested_work_share_the_helpers():
    expected = on_threads(2, kept_count)
    with ThreadPoolExecutor(8) as callers:
        assert set(callers.map(lambda _: kept_count(), range(16))) == {expected}
    assert threads.side_by_side(lambda _: kept_count(), range(4)) == [expected] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_starts_helpers_of_its_own():
    expected = on_threads(2, kept_count)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(kept_count() != expected)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_the_count_comes_from_the_call_then_the_environment(monkeypatch):
    monkeypatch.setenv("BOXCULL_THREADS", "3")
    assert boxcull.get_threads() == 3
    assert on_threads(5, boxcull.get_threads) == 5
    monkeypatch.setenv("BOXCULL_THREADS", "many")
    with pytest.raises(ValueError, match="BOXCULL_THREADS must be"):
        on_threads(None, boxcull.get_threads)
    with pytest.raises(ValueError, match="from 1 up"):
        boxcull.set_threads(0)
