"""What `nms` promises about its input holds for the other array functions too."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import boxcull
from tests.crowds import crowd

BOXES, SCORES, IDS = crowd(40, np.float32)


@pytest.fixture(params=["soft_nms", "matrix_nms", "merge_nms", "suppressed_by"])
def function(request):
    def call(*arguments, **options):
        result = getattr(boxcull, request.param)(*arguments, **options)
        return result if isinstance(result, tuple) else (result,)

    return call


@pytest.mark.parametrize("count", [0, 40])
@pytest.mark.parametrize(("given", "working"), [("f2", "f4"), ("f4", "f4"), ("i4", "f8")])
def test_precision_is_kept_or_widened(function, count, given, working):
    arguments = BOXES[:count].astype(given), (SCORES[:count] * 100).astype(given)
    found = function(*arguments)
    assert [column.dtype for column in found] == [np.int64, working][: len(found)]
    assert_equal(found, function(*(column.astype(working) for column in arguments)))


def test_empty_lists(function):
    assert {len(column) for column in function([], [])} == {0}


def test_any_memory_layout_works_and_is_left_alone(function):
    boxes, scores = BOXES.copy(), SCORES.copy()
    expected = function(boxes, scores, class_ids=IDS)
    assert_equal((boxes, scores), (BOXES, SCORES))
    boxes.flags.writeable = scores.flags.writeable = False
    assert_equal(function(boxes, scores, class_ids=IDS.astype(float)), expected)
    strided = np.asfortranarray(BOXES), SCORES.repeat(2)[::2]
    assert_equal(function(*strided, class_ids=IDS.repeat(2)[::2]), expected)


def test_areas_that_overflow_float32(function):
    assert_array_equal(function(BOXES * 2.0**80, SCORES)[0], function(BOXES, SCORES)[0])


def test_tensors_give_tensors(function):
    torch = pytest.importorskip("torch")
    found = function(torch.tensor(BOXES, requires_grad=True), torch.tensor(SCORES))
    assert_equal([column.numpy() for column in found], function(BOXES, SCORES))


def test_threads(function):
    scenes = [crowd(2000, seed=seed)[:2] for seed in range(8)]
    expected = [function(*scene) for scene in scenes]
    with ThreadPoolExecutor(4) as threads:
        assert_equal(list(threads.map(lambda scene: function(*scene), scenes)), expected)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"boxes": [[0, 0, np.nan, 1]]}, ValueError, r"boxes\[0\]"),
        ({"boxes": [[5, 5, 1, 1]]}, ValueError, "box_format"),
        ({"boxes": [[0, 0, 1]]}, ValueError, "boxes"),
        ({"scores": [np.inf]}, ValueError, r"scores\[0\]"),
        ({"scores": [1, 1]}, ValueError, "scores"),
        ({"class_ids": [0.5]}, ValueError, "class_ids"),
        ({"iou_threshold": 45}, ValueError, "iou_threshold"),
        ({"max_detections": -1}, ValueError, "max_detections"),
        ({"overlap": "mask"}, ValueError, "overlap"),
        ({"classes": [0]}, TypeError, "no option 'classes' for arrays: use class_ids"),
    ],
)
def test_bad_input_is_explained(function, changes, error, message):
    with pytest.raises(error, match=message):
        function(**{"boxes": [[0, 0, 1, 1]], "scores": [1]} | changes)


@pytest.mark.parametrize("name", ["soft_nms", "matrix_nms", "merge_nms"])
def test_negative_scores_are_refused_unless_filtered_out(name):
    function = getattr(boxcull, name)
    with pytest.raises(ValueError, match=r"scores\[1\] is -2.*sigmoid"):
        function(BOXES[:2], [1, -2])
    assert function(BOXES[:2], [1, -2], score_threshold=0)[0].tolist() == [0]
