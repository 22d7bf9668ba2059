import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxcull import Detections
from boxcull.formats.files import read_detections, write_detections
from boxcull.formats.records import Record

# Users have files like this one. Never edit it: add another for a new version.
VERSION_1 = """{
"format": "boxcull",
"version": 1,
"class_names": {"0": "cat", "1": "杯子"},
"images": [
{"path": "données/猫.JPG", "boxes": [[1.5, 2.0, 30.0, 40.0]], "scores": [0.75], "class_ids": [1], \
"source_indices": [8207], "labels": ["杯子"], "image_shape": [400, 600]},
{"path": null, "boxes": [], "scores": [], "class_ids": [], "labels": [], "image_shape": null}
]
}
"""
NAMES = ["cat", "杯子"]
CUP = Detections(
    [[1.5, 2, 30, 40]],
    [0.75],
    [1],
    class_names=NAMES,
    image_shape=(400, 600),
    source_indices=[8207],
)
RECORDS = [Record("données/猫.JPG", CUP), Record(None, Detections([], [], class_names=NAMES))]


@st.composite
def detections(draw):
    count = draw(st.integers(0, 4))

    def column(values):
        return draw(st.lists(values, min_size=count, max_size=count))

    spans = st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=2).map(sorted)
    return Detections(
        [[x[0], y[0], x[1], y[1]] for x, y in column(st.tuples(spans, spans))],
        column(st.floats(0, 1)),
        column(st.integers(-1, 3) | st.integers(-(2**63), 2**63 - 1)),
        class_names=draw(st.just(NAMES) | st.dictionaries(st.integers(-1, 3), st.text())),
        image_shape=draw(st.none() | st.tuples(st.integers(1, 9999), st.integers(1, 9999))),
        source_indices=column(st.integers(0, 8400)) if draw(st.booleans()) else None,
    )


paths = st.none() | st.text() | st.just("caf\udce9.jpg")


@given(st.lists(st.builds(Record, paths, detections()), max_size=3))
def test_nothing_is_lost(tmp_path, records):
    write_detections(tmp_path / "results.json", records)
    assert read_detections(tmp_path / "results.json") == records


def test_class_names_are_stored_once(tmp_path):
    write_detections(tmp_path / "results.json", RECORDS)
    assert (tmp_path / "results.json").read_text("utf-8") == VERSION_1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_still_opens(tmp_path, encoding):
    (tmp_path / "results.json").write_text(VERSION_1, encoding, newline="\r\n")
    assert read_detections(tmp_path / "results.json") == RECORDS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "coco"}, "not a boxcull results file"),
        ({"version": 2}, "upgrade boxcull"),
        ({"version": "1"}, 'whole number as "version"'),
        ({"images": {}}, 'a list as "images"'),
        ({"class_names": "cat"}, "class_names must be"),
        ({"images": [[]]}, r"images\[0\]: a record must be"),
        ({"images": [{"path": 3}]}, r'images\[0\]: "path" must be'),
        ({"images": [{"boxes": [[9, 9, 0, 0]], "scores": [1]}]}, r"images\[0\]: boxes\[0\]"),
        ({"images": [{"boxes": [], "scores": [], "labels": 3}]}, r"images\[0\]"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, change, message):
    (tmp_path / "results.json").write_text(json.dumps(json.loads(VERSION_1) | change))
    with pytest.raises(ValueError, match=rf"results\.json.*{message}"):
        read_detections(tmp_path / "results.json", "json")


def test_a_file_cut_short_is_refused_with_the_line(tmp_path):
    (tmp_path / "results.json").write_text(VERSION_1[:120], "utf-8")
    with pytest.raises(ValueError, match=r"not valid JSON.*line 6"):
        read_detections(tmp_path / "results.json")
