"""Every strategy gives the textbook loop's answer, index for index."""

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

import boxcull
from benchmarks import scenes
from boxcull.suppression.scan import CROWDED
from tests.reference.greedy import greedy_nms
from tests.reference.overlap import OVERLAPS, overlap_with

LAYOUTS = [
    scenes.scene,
    scenes.huge_among_tiny,
    scenes.four_decades,
    scenes.far_outlier,
    scenes.long_and_thin,
    scenes.dense_cluster,
    scenes.identical,
    scenes.zero_area,
    scenes.many_classes,
    scenes.pile,
]


@st.composite
def problems(draw, dtype, overlap):
    """Boxes on a coarse or fine grid, and often a threshold at or just below a pair's overlap."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(2, 128))
    grid = draw(st.sampled_from([4, 12, 10**6]))
    scale, shift = draw(st.sampled_from([(grid, 0), (1, 0), (640, -320), (0.01, 50), (1e7, 0)]))
    near, sizes = rng.integers(0, grid + 1, (2, count, 2))
    boxes = (np.hstack([near, near + sizes]) / grid * scale + shift).astype(dtype)
    levels = draw(st.sampled_from([1, 3, 10**6]))
    scores = (rng.integers(-levels, levels, count) / levels).astype(dtype)
    ids = draw(st.sampled_from([None, [0, 1, 2], [-7, 5, 2**62], range(40)]))

    best = scores.argmax()
    planted = np.sort(overlap_with(boxes[best], boxes, overlap))[-2].clip(0, 1)
    edges = [float(planted), float(np.nextafter(planted, dtype(0)))]
    threshold = draw(st.sampled_from(edges) | st.sampled_from([0, 0.25, 0.5, 1]) | st.floats(0, 1))
    return (boxes, scores, threshold), {
        "class_ids": None if ids is None else rng.choice(ids, count),
        "score_threshold": draw(st.sampled_from([None, None, 0, 1 / 3, -0.5])),
        "max_detections": draw(st.none() | st.integers(0, 20)),
        "overlap": overlap,
    }


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("overlap", OVERLAPS)
@settings(max_examples=30)
@given(data=st.data())
def test_it_equals_the_reference(nms, dtype, overlap, data):
    arguments, options = data.draw(problems(dtype, overlap))
    assert nms(*arguments, **options).tolist() == greedy_nms(*arguments, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_hard_layouts_on_each_strategy(nms, layout):
    boxes, scores, ids = layout(120, np.random.default_rng(0))
    for threshold in (0, 0.5, 0.95):
        expected = greedy_nms(boxes, scores, threshold, ids)
        assert nms(boxes, scores, threshold, class_ids=ids).tolist() == expected


@pytest.mark.parametrize(("overlap", "threshold"), [("iou", 0.45), ("ios", 0.3), ("diou", 0)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_hard_layouts_at_the_size_of_the_tree(layout, overlap, threshold):
    boxes, scores, ids = layout(CROWDED + 100, np.random.default_rng(1))
    kept = boxcull.nms(boxes, scores, threshold, class_ids=ids, overlap=overlap)
    assert kept.tolist() == greedy_nms(boxes, scores, threshold, ids, overlap)


@pytest.mark.parametrize("count", [1, 15, 16, 17, 128, 129, CROWDED, CROWDED + 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sizes_on_each_side_of_a_switch(count, dtype):
    boxes, scores, ids = scenes.scene(count, np.random.default_rng(count), classes=2048)
    boxes, scores = boxes.astype(dtype), scores.round(2).astype(dtype)
    for class_ids in (None, ids):
        kept = boxcull.nms(boxes, scores, 0.3, class_ids=class_ids)
        assert kept.tolist() == greedy_nms(boxes, scores, 0.3, class_ids)


def test_a_hundred_thousand_boxes():
    # Shuffled scenes that lie apart, so that the reference can take one at a time.
    rng = np.random.default_rng(2)
    islands = rng.permutation(100_000).reshape(200, 500)
    boxes, scores = np.empty((100_000, 4), np.float32), rng.random(100_000, np.float32).round(3)
    expected = []
    for number, rows in enumerate(np.sort(islands)):
        boxes[rows] = scenes.scene(500, rng).boxes + np.tile(divmod(number, 15), 2) * 1000
        expected += rows[greedy_nms(boxes[rows], scores[rows], 0.3)].tolist()
    expected.sort(key=lambda row: (-scores[row], row))
    assert boxcull.nms(boxes, scores, 0.3).tolist() == expected
    assert boxcull.nms(boxes, scores, 0.3, max_detections=300).tolist() == expected[:300]


def test_a_chain_in_which_each_box_waits_for_the_next(nms):
    boxes = np.float32([0, 0, 10, 10]) + np.arange(101, dtype=np.float32)[:, None] * [2, 0, 2, 0]
    assert nms(boxes, np.arange(101.0), 0.5).tolist() == list(range(100, -1, -2))


@pytest.mark.parametrize("base", [0.5, -0.5, 0.0])
def test_float64_scores_that_differ_in_their_last_bits(nms, base):
    rng = np.random.default_rng(3)
    boxes = scenes.scene(120, rng).boxes.astype(np.float64)
    scores = base + np.spacing(base) * rng.integers(-300, 300, 120)
    assert nms(boxes, scores, 0.5).tolist() == greedy_nms(boxes, scores, 0.5)


@pytest.fixture(scope="module")
def onnx_nms():
    kinds = {"boxes": TensorProto.FLOAT, "scores": TensorProto.FLOAT}
    kinds |= {"limit": TensorProto.INT64, "threshold": TensorProto.FLOAT}
    graph = helper.make_graph(
        [helper.make_node("NonMaxSuppression", list(kinds), ["kept"])],
        "nms",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items()],
        [helper.make_tensor_value_info("kept", TensorProto.INT64, None)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 11)])
    session = onnxruntime.InferenceSession(model.SerializeToString())

    def run(boxes, scores, threshold):
        values = boxes[None], scores[None, None], np.array([len(boxes)]), np.float32([threshold])
        return session.run(None, dict(zip(kinds, values, strict=True)))[0][:, 2].tolist()

    return run


@pytest.mark.parametrize("count", [100, 1000, 5000])
@pytest.mark.parametrize("threshold", [0, 0.3, 0.5, 0.75, 1])
def test_it_equals_onnx_runtime_with_ties_and_on_the_boundary(onnx_nms, count, threshold):
    boxes, scores, _ = scenes.scene(count, np.random.default_rng(4))
    boxes, scores = (boxes / 4).round(), scores.round(1)
    assert boxcull.nms(boxes, scores, threshold).tolist() == onnx_nms(boxes, scores, threshold)


@pytest.mark.parametrize("count", [100, 1000, 6000])
def test_it_equals_torchvision(count):
    torch, ops = pytest.importorskip("torch"), pytest.importorskip("torchvision.ops")
    boxes, _, ids = map(torch.from_numpy, scenes.scene(count, np.random.default_rng(5), classes=3))
    scores = torch.from_numpy(np.random.default_rng(6).permutation(count)).float()
    assert boxcull.nms(boxes, scores, 0.5).equal(ops.nms(boxes, scores, 0.5))
    assert boxcull.batched_nms(boxes, scores, ids, 0.5).equal(
        ops.batched_nms(boxes, scores, ids, 0.5)
    )
