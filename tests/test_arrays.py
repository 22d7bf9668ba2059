import pickle

import numpy as np
import pytest

from benchmarks.scenes import scene
from boxcull import Detections, convert_boxes, iou, matrix_nms, nms, nms_by_label, suppress
from boxcull.arrays import as_floats, as_ids, as_rows, as_scores
from tests.reference.greedy import greedy_nms

BOXES, SCORES, IDS = scene(60, np.random.default_rng(0), classes=3)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "strided": lambda array: array.repeat(2, axis=0)[::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unpickled": lambda array: pickle.loads(pickle.dumps(array)),
    "unmasked": np.ma.array,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_memory_layout_changes_nothing(form):
    boxes = form(BOXES)
    writeable = boxes.flags.writeable
    kept = nms(boxes, form(SCORES), class_ids=form(IDS))
    assert kept.tolist() == greedy_nms(BOXES, SCORES, 0.45, IDS)
    np.testing.assert_array_equal(iou(boxes, BOXES), iou(BOXES, BOXES), strict=True)
    assert as_floats(boxes, "boxes").flags.carray
    assert boxes.flags.writeable == writeable


@pytest.mark.parametrize(
    ("given", "working"),
    [
        ("f2", "f4"),
        ("f4", "f4"),
        ("f8", "f8"),
        ("g", "f8"),
        ("u1", "f8"),
        ("i8", "f8"),
        ("O", "f8"),
    ],
)
def test_the_working_precision(given, working):
    found = as_floats(np.array([1, 200], given), "values")
    np.testing.assert_array_equal(found, np.array([1, 200], working), strict=True)


def test_a_column_serves_as_scores():
    assert as_scores([[1], [2]], 2).tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_tensors_with_gradients_are_answered_with_tensors(dtype):
    torch = pytest.importorskip("torch")
    rows = [[0, 0, 8, 8, 0.5], [0, 0, 8, 6, 0.75]]
    rows = torch.tensor(rows, dtype=getattr(torch, dtype), requires_grad=True)
    boxes = rows[:, :4]
    assert nms(boxes, rows[:, 4], class_ids=torch.zeros(2)).equal(torch.tensor([1]))
    assert iou(boxes[0], boxes).float().equal(torch.tensor([1, 0.75]))
    assert isinstance(convert_boxes(boxes, "xyxy", "xywh"), torch.Tensor)
    assert nms_by_label({"cup": rows})["cup"].equal(rows[1:])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 2, 3, 4], r"as \[boxes\]"),
        (np.ones((3, 6)), r"boxes\[:, :4\]"),
        (np.ones((1, 3, 4)), r"boxes\[0\]"),
        ([[1, 2, 3, 4], [1, 2]], "boxes has rows of different lengths"),
        ([["1", "2", "3", "4"]], "boxes must hold real numbers, not text"),
        (np.ones((3, 4), complex), "boxes must hold real numbers"),
        (None, "boxes must hold real numbers"),
        (np.ma.masked_equal(np.eye(4), 1), "boxes has masked entries"),
    ],
)
def test_what_is_not_rows_of_numbers_is_explained(value, message):
    with pytest.raises(ValueError, match=message):
        as_rows(value, "boxes", 4)


def test_large_ids_in_an_object_array_stay_apart():
    ids = [2**60, 2**60 + 1]
    assert as_ids(np.array(ids, object), 2).tolist() == ids


@pytest.mark.parametrize("bad", [0.5, np.nan, np.inf, 1e19])
def test_ids_must_be_whole(bad):
    with pytest.raises(ValueError, match=r"class_ids\[1\]"):
        as_ids([1, bad], 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("threshold", "count"), [(1e300, 0), (-1e300, 2)])
def test_a_score_threshold_may_lie_beyond_float32(threshold, count):
    boxes, scores = np.float32([[0, 0, 1, 1], [2, 2, 3, 3]]), np.float32([0.9, 0.8])
    assert len(nms(boxes, scores, 0.5, overlap="ciou", score_threshold=threshold)) == count
    assert len(matrix_nms(boxes, scores, score_threshold=threshold)[0]) == count
    for given in (threshold, {0: threshold}):
        assert len(suppress(Detections(boxes, scores), score_threshold=given)) == count


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_lists_of_tensors_with_gradients_are_read(dtype):
    torch = pytest.importorskip("torch")
    rows = [[0, 0, 4, 4], [1, 1, 5, 5]]
    tensor = torch.tensor(rows, dtype=getattr(torch, dtype), requires_grad=True)
    assert as_rows(list(tensor), "boxes", 4).tolist() == rows
    assert as_rows([tuple(row) for row in tensor], "boxes", 4).tolist() == rows
    with pytest.raises(ValueError, match="different lengths"):
        as_rows([tensor[0], tensor[1, :3]], "boxes", 4)


@pytest.mark.parametrize("read_only", [False, True])
def test_a_large_array_that_came_through_pickle_is_not_copied(read_only):
    given = pickle.loads(pickle.dumps(np.ones(100_000, np.float32)))
    if read_only:
        given.flags.writeable = False
    assert np.shares_memory(as_floats(given, "values"), given)
