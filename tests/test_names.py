import pickle

import numpy as np
import pytest

from boxcull.names import NO_NAMES, ClassNames, as_class_names, printable

PETS = as_class_names(["cat", "dog", "cat"])


@pytest.mark.parametrize(
    "given",
    [
        ["cat", "dog"],
        ("cat", "dog"),
        np.array(["cat", "dog"]),
        {0: "cat", 1: "dog"},
        {"0": "cat", "1": "dog"},
        {np.int32(0): "cat", 1.0: "dog"},
    ],
)
def test_names_come_as_a_list_or_a_mapping(given):
    names = as_class_names(given)
    assert dict(names) == {0: "cat", 1: "dog"}
    assert {(type(key), type(name)) for key, name in names.items()} == {(int, str)}


@pytest.mark.parametrize("given", ["cat", b"cat", {"cat", "dog"}, 3, {"cat": 0}, {0.5: "cat"}])
def test_names_with_no_clear_ids_are_refused(given):
    with pytest.raises(ValueError, match="class_names"):
        as_class_names(given)


def test_later_changes_to_the_callers_mapping_do_not_reach_the_names():
    given = {0: "cat"}
    names = as_class_names(given)
    given[0] = "dog"
    assert names[0] == "cat"


def test_a_class_with_no_name_is_labelled_by_its_id():
    assert PETS.labels([1, 7, -1]) == ["dog", "7", "-1"]


@pytest.mark.parametrize(
    ("key", "ids"), [("dog", [1]), ("cat", [0, 2]), (5, [5]), ("5", [5]), ("-1", [-1]), (2.0, [2])]
)
def test_classes_are_found_by_name_or_id(key, ids):
    assert PETS.ids_of(key, "classes") == ids


def test_digits_that_name_a_class_are_its_name():
    assert as_class_names(["10", "0"]).ids_of("0", "classes") == [1]


@pytest.mark.parametrize(
    ("names", "key", "message"),
    [
        (PETS, "Dogs", "did you mean 'dog'"),
        (PETS, "zebra", "the classes are 'cat', 'dog'"),
        (PETS, 1.5, "where a class id belongs"),
        (NO_NAMES, "dog", "pass class_names"),
    ],
)
def test_an_unknown_class_gets_a_cure(names, key, message):
    with pytest.raises(ValueError, match=f"^classes .*{message}"):
        names.ids_of(key, "classes")


def test_new_labels_get_ids_after_the_known_ones():
    names, ids = as_class_names({4: "cat"}).with_labels(["owl", "cat", "owl"], None)
    assert (dict(names), ids) == ({4: "cat", 5: "owl"}, [5, 4, 5])


def test_union_joins_names_that_agree_and_refuses_the_rest():
    assert ClassNames.union([PETS, as_class_names({1: "dog", 9: "owl"})]) == {**PETS, 9: "owl"}
    with pytest.raises(ValueError, match="class 0 is both 'cat' and 'owl'"):
        ClassNames.union([PETS, as_class_names(["owl"])])


def test_names_pickle():
    assert pickle.loads(pickle.dumps(PETS)).ids_of("cat", "classes") == [0, 2]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("杯子 người", "杯子 người"),
        ("\x1b[2Jcat\n", r"\x1b[2Jcat\n"),
        ("a\u202eb", r"a\u202eb"),
        ("caf\udce9", r"caf\udce9"),
    ],
)
def test_printable_escapes_only_what_a_terminal_would_obey(text, shown):
    assert printable(text) == shown
