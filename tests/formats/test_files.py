"""What all formats share: round trips, and writers that fail cleanly."""

import io
import resource
import signal
import tempfile
import tracemalloc
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import boxcull
from boxcull import Detections, open_writer, read_detections, write_detections
from boxcull.cli.flags import FormatName
from boxcull.formats.table import FORMATS

SHAPE = (12, 16)
CUP = Detections([[1, 2, 5, 8]], [0.5], class_names=["cup"], image_shape=SHAPE)
AWKWARD = ["=1+1", "'=1", "-1", "@x", 'a,"b"\n', " cup ", "no", "7.0", "杯子", "NaN", "a\u2028b"]
labels = st.sampled_from(AWKWARD) | st.text(min_size=1).filter(lambda t: not t.strip().isdigit())


@st.composite
def records(draw, geometries=("masks", "keypoints", "rotated_boxes"), most=3):
    names = draw(st.lists(labels, min_size=1, max_size=3, unique=True))
    geometry = draw(st.sampled_from([None, *geometries]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    made = []
    for index, count in enumerate(draw(st.lists(st.integers(0, 3), min_size=1, max_size=most))):
        fields = {
            "masks": rng.random((count, *SHAPE)) < 0.4,
            "keypoints": rng.uniform(0, 1, (count, 2, 3)) * (16, 12, 1),
            "rotated_boxes": rng.uniform(1, 9, (count, 5)) * (1, 1, 1, 1, 0.1),
        }
        found = Detections(
            np.sort(rng.uniform(0, 12, (count, 2, 2)), axis=1).reshape(count, 4),
            draw(st.lists(st.floats(0, 1), min_size=count, max_size=count)),
            rng.integers(len(names), size=count),
            class_names=names,
            image_shape=SHAPE,
            source_indices=rng.integers(8400, size=count),
            **({geometry: fields[geometry]} if geometry else {}),
        )
        made.append((f"{index + 1}.png", found))
    return made


def assert_same(read, written, keys, tolerance=0.0):
    assert len(read) == len(written)
    for (_, ours), (_, theirs) in zip(read, written, strict=True):
        assert len(ours) == len(theirs)
        for key in keys if len(theirs) else ():
            value, expected = getattr(ours, key), getattr(theirs, key)
            if isinstance(expected, np.ndarray):
                np.testing.assert_allclose(value, expected, rtol=0, atol=tolerance, strict=True)
            else:
                assert value == expected


ALL = "boxes scores class_ids labels source_indices masks keypoints rotated_boxes image_shape"


@pytest.mark.parametrize("format", ["json", "jsonl", "csv", "coco"])
@given(records())
def test_round_trip(tmp_path, format, written):
    write_detections(tmp_path / "file", written, format)
    read = read_detections(tmp_path / "file")
    assert [path for path, _ in read] == [path for path, _ in written]
    assert_same(read, written, ALL.split(), 1e-12 * (format == "coco"))


@given(records())
def test_coco_results_round_trip_with_their_dataset(tmp_path, written):
    dataset = tmp_path / "dataset.json"
    write_detections(dataset, written, "coco")
    write_detections(tmp_path / "results.json", written, "coco-results", dataset=dataset)
    read = read_detections(tmp_path / "results.json", dataset=dataset)
    assert_same(read, written, ALL.split(), 1e-12)


@given(records(geometries=(), most=1))
def test_the_plain_form_round_trips(tmp_path, written):
    write_detections(tmp_path / "plain.json", written, "plain")
    [(_, read)] = read_detections(tmp_path / "plain.json")
    rows = [
        sorted((label, box, score) for box, score, _, label in d) for d in (read, written[0][1])
    ]
    assert rows[0] == rows[1]


@settings(max_examples=50)
@given(records())
def test_yolo_round_trip(tmp_path, written):
    root = Path(tempfile.mkdtemp(dir=tmp_path))
    (root / "images").mkdir()
    for name, _ in written:
        Image.new("L", SHAPE[::-1]).save(root / "images" / name)
    write_detections(f"{root}/labels/", written)
    first = written[0][1]
    keys = ["scores", "labels", "masks", "keypoints", "rotated_boxes", "image_shape"]
    keys += ["boxes"] if first.masks is None and first.rotated_boxes is None else []
    assert_same(read_detections(root / "labels"), written, keys, 1e-6)


def test_the_flag_offers_every_format():
    assert set(get_args(FormatName)) == set(FORMATS)


@pytest.mark.parametrize("format", ["json", "jsonl", "csv", "coco", "coco-results"])
def test_a_file_may_hold_no_images(tmp_path, format):
    write_detections(tmp_path / "file", [], format)
    assert read_detections(tmp_path / "file", format) == []


POSED = CUP.replace(keypoints=[[[1, 2]]])


@pytest.mark.parametrize(
    ("format", "written", "message"),
    [
        ("plain", [("a", CUP), ("b", CUP)], "holds one image"),
        ("plain", [("a", POSED)], "cannot hold keypoints"),
        ("csv", [("a", CUP), ("b", POSED)], "no column for them"),
        ("coco", [(None, CUP)], "have no image file"),
        ("coco-results", [("a", CUP)], "classes are not COCO's"),
        ("yolo", [("a/x.jpg", CUP), ("b/x.jpg", CUP)], "two images would share"),
        ("yolo", [("a", CUP), ("b", POSED)], "differs from the earlier"),
        ("yolo", [("a", CUP.replace(image_shape=None))], "needs the size"),
        ("yolo", [("a", POSED.replace(masks=np.ones((1, *SHAPE))))], "cannot hold both"),
        ("xml", [], "format must be one of"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, format, written, message):
    with pytest.raises(ValueError, match=message):
        write_detections(tmp_path / "out", written, format)


def test_one_image_needs_no_pair_and_a_stream_no_path():
    stream = io.BytesIO()
    boxcull.write_detections(stream, CUP, "plain")
    assert stream.getvalue() == b'{"cup": [[1.0, 2.0, 5.0, 8.0, 0.5]]}\n'


def interrupted_after(count):
    yield from [("a.jpg", CUP)] * count
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("name", "count", "left"),
    [("r.jsonl", 2, 2), ("r.csv", 2, 2), ("r.json", 2, 5), ("r.jsonl", 0, 5), ("r.csv", 0, 5)],
)
def test_ctrl_c_leaves_whole_records_or_the_old_file(tmp_path, name, count, left):
    write_detections(tmp_path / name, [("a.jpg", CUP)] * 5)
    with pytest.raises(KeyboardInterrupt):
        write_detections(tmp_path / name, interrupted_after(count))
    assert read_detections(tmp_path / name) == [("a.jpg", CUP)] * left
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv"])
def test_a_full_disk_leaves_whole_records(tmp_path, name):
    three = CUP[[0, 0, 0]]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1001, limits[1]))
    try:
        with pytest.raises(OSError, match=name):
            write_detections(tmp_path / name, [("a.jpg", three)] * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    read = read_detections(tmp_path / name)
    assert len(read) > 1
    assert all(found == three for _, found in read)


@pytest.mark.parametrize("format", ["json", "jsonl", "csv", "coco"])
def test_memory_does_not_grow(tmp_path, format):
    many = CUP[[0] * 20]
    with open_writer(tmp_path / "file", format) as writer:
        tracemalloc.start()
        for index in range(300):
            writer.write((Path(f"{index}.jpg"), many[:]))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert held < 100_000


def test_json_lines_can_be_joined_and_cut(tmp_path):
    path, other = tmp_path / "r.jsonl", CUP.replace(class_names=["mug"])
    parts = []
    for found in (CUP, other):
        write_detections(path, [("a", found)] * 2)
        parts += path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(parts[1:]))
    assert read_detections(path) == [("a", CUP), ("a", other), ("a", other)]
    path.write_bytes(b"".join(parts)[:-9])
    with pytest.raises(ValueError, match="line 4: it is not valid JSON"):
        read_detections(path)


def test_a_yolo_folder_keeps_class_ids_whose_names_have_gaps(tmp_path):
    names = {0: "person", 4: "airplane"}
    found = boxcull.Detections([[1, 1, 5, 5]], [0.5], [4], class_names=names, image_shape=(8, 8))
    boxcull.write_detections(tmp_path / "labels", [("a.jpg", found)], format="yolo")
    assert (tmp_path / "labels" / "a.txt").read_text().split()[0] == "4"
