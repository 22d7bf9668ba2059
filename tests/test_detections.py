import copy
import json
import pickle

import numpy as np
import pytest

from boxcull import Detections

BOXES = [[0, 0, 10, 10], [5, 5, 20, 30], [1, 2, 3, 4]]


@pytest.fixture
def pets():
    return Detections(
        np.float32(BOXES),
        np.float32([0.9, 0.8, 0.1]),
        [1, 0, 7],
        class_names=["cat", "dog"],
        image_shape=(40, 60, 3),
        source_indices=[30, 20, 10],
    )


def test_columns_keep_their_precision(pets):
    assert (pets.boxes.dtype, pets.scores.dtype, pets.class_ids.dtype) == ("f4", "f4", "i8")
    assert (len(pets), pets.image_shape, pets.labels) == (3, (40, 60), ["dog", "cat", "7"])


def test_only_boxes_and_scores_are_needed():
    detections = Detections(BOXES, [0.3, 0.2, 0.1])
    assert detections.class_ids.tolist() == [0, 0, 0]
    assert (detections.image_shape, detections.source_indices) == (None, None)


def test_empty_detections_have_the_usual_shapes():
    empty = Detections([], [])
    assert (empty.boxes.shape, empty.to_array().shape, list(empty)) == ((0, 4), (0, 6), [])
    assert Detections.from_dict(empty.to_dict()) == Detections.from_array([]) == empty
    assert repr(empty) == "Detections: 0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 0, 1, 1], [10, 10, 0, 0]], [1, 1]), r"boxes\[1\]"),
        (([[0, 0, 1, np.nan]], [1]), r"boxes\[0\]"),
        (([[0, 0, 1, 1]], [np.inf]), r"scores\[0\]"),
        (([[0, 0, 1, 1]], [1, 1]), r"scores must have shape \(1,\)"),
        (([[0, 0, 1, 1]], [1], [0.5]), r"class_ids\[0\]"),
        (([0, 0, 1, 1], [1]), "wrap a single row"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Detections(*arguments)


@pytest.mark.parametrize(
    "derive",
    [
        lambda same: same,
        lambda same: same[[0, 1, 2]],
        lambda same: Detections.concatenate([same[:1], same[1:]]),
        lambda same: pickle.loads(pickle.dumps(same)),
        copy.deepcopy,
    ],
)
def test_nothing_can_be_changed(pets, derive):
    derived = derive(pets)
    assert derived == pets
    with pytest.raises(AttributeError, match=r"replace\(scores="):
        derived.scores = None
    with pytest.raises(AttributeError, match="cannot be changed"):
        del derived.scores
    with pytest.raises(ValueError, match="read-only"):
        derived.boxes[0, 0] = 1


def test_the_callers_arrays_stay_their_own():
    boxes = np.float32(BOXES)
    detections = Detections(boxes, [1, 1, 1])
    boxes[:] = 0
    assert detections.boxes.tolist() == BOXES


def test_replace_makes_a_checked_copy(pets):
    renamed = pets.replace(class_names=["a", "b"])
    assert (renamed.labels, pets.labels) == (["b", "a", "7"], ["dog", "cat", "7"])
    assert renamed != pets
    with pytest.raises(ValueError, match="scores"):
        pets.replace(scores=[1])


@pytest.mark.parametrize(
    ("index", "sources"),
    [
        (1, [20]),
        (-1, [10]),
        (slice(None, None, -1), [10, 20, 30]),
        ([2, 0], [10, 30]),
        (np.array([True, False, True]), [30, 10]),
        ([], []),
    ],
)
def test_indexing_picks_whole_rows(pets, index, sources):
    picked = pets[index]
    assert picked.source_indices.tolist() == sources
    assert picked.boxes.tolist() == [BOXES[3 - source // 10] for source in sources]
    assert (picked.image_shape, picked.class_names) == (pets.image_shape, pets.class_names)


@pytest.mark.parametrize("index", [3, [[0]], [True, False]])
def test_a_bad_index_is_an_index_error(pets, index):
    with pytest.raises(IndexError):
        pets[index]


def test_rows_are_plain_python(pets):
    assert next(iter(pets)) == ((0, 0, 10, 10), pytest.approx(0.9), 1, "dog")


def test_concatenation_leaves_out_a_column_that_some_lack(pets):
    joined = Detections.concatenate([pets, Detections(BOXES[:1], [1], [7], class_names={7: "owl"})])
    assert joined.labels == ["dog", "cat", "owl", "owl"]
    assert (joined.source_indices, joined.image_shape) == (None, (40, 60))
    assert Detections.concatenate([pets, Detections([], [])]) == pets
    assert len(Detections.concatenate([])) == 0


def test_detections_of_different_images_are_not_joined(pets):
    with pytest.raises(ValueError, match="different shapes"):
        Detections.concatenate([pets, pets.replace(image_shape=(9, 9))])


def test_a_dict_survives_json(pets):
    restored = Detections.from_dict(json.loads(json.dumps(pets.to_dict())))
    np.testing.assert_array_equal(restored.scores, pets.scores)
    assert restored == pets


def test_a_dict_may_have_labels_in_place_of_ids():
    read = Detections.from_dict({"boxes": BOXES, "scores": [1, 1, 1], "labels": ["b", "a", "b"]})
    assert (read.class_ids.tolist(), read.labels) == ([0, 1, 0], ["b", "a", "b"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"confidence": []}, "these have"),
        ({"labels": ["dog"]}, "1 labels for 3 boxes"),
        ({"labels": ["cat", "cat", "7"]}, "class 1 is both"),
    ],
)
def test_a_dict_that_would_lose_something_is_refused(pets, change, message):
    with pytest.raises(ValueError, match=message):
        Detections.from_dict(pets.to_dict() | change)


def test_arrays_go_both_ways_in_any_column_order(pets):
    assert pets.to_array()[1].tolist() == [5, 5, 20, 30, np.float32(0.8), 0]
    columns = ("class", "box", "score")
    rows = pets.to_array(columns)
    assert rows[:, 0].tolist() == [1, 0, 7]
    restored = Detections.from_array(rows, columns, class_names=["cat", "dog"])
    assert restored == pets.replace(image_shape=None, source_indices=None)


def test_large_class_ids_survive_an_array(pets):
    ids = [2**24 + 1, 0, 1]
    assert Detections.from_array(pets.replace(class_ids=ids).to_array()).class_ids.tolist() == ids


@pytest.mark.parametrize("columns", [(), ("box", "box"), ("box", "label")])
def test_bad_columns_are_refused(pets, columns):
    with pytest.raises(ValueError, match="columns must be"):
        pets.to_array(columns)


def test_printing_gives_a_short_table(pets):
    lines = repr(Detections.concatenate([pets.replace(class_names=["cat", "\x1bdog"])] * 4))
    lines = lines.splitlines()
    assert lines[0] == "Detections: 12 in an image 60 wide and 40 high"
    assert lines[2].split() == ["0.900", "0.0", "0.0", "10.0", "10.0", r"\x1bdog"]
    assert (len(lines), lines[-1]) == (13, "  ... and 2 more")


@pytest.mark.parametrize("count", [1, 3])
def test_comparing_the_list_of_labels_does_not_pass_for_a_mask(pets, count):
    some = pets[:count]
    for index in (some.labels == "dog", some.labels != "dog", "dog"):
        with pytest.raises(TypeError, match="for label in"):
            some[index]
    assert some[[label == "dog" for label in some.labels]].labels == ["dog"]


def test_the_wrong_container_is_named(pets):
    with pytest.raises(TypeError, match=r"not str.*json\.loads"):
        Detections.from_dict(json.dumps(pets.to_dict()))
    with pytest.raises(TypeError, match="not Detection:"):
        Detections.concatenate([row for row in pets if row.score > 0.5])
