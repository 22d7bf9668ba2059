import json
from pathlib import Path

import numpy as np
import pytest

import boxcull
from boxcull import Transform, explain, postprocess

ROOT = Path(__file__).parents[2]
PHOTO = ROOT / "examples/coffee.png"
OUTPUT = np.load(ROOT / "examples/coffee-yolov8n.npz")["output0"]
LETTERBOX = Transform.letterbox((400, 600), 640)


class Given(boxcull.Head):
    """Reads rows of x1, y1, x2, y2, score and class."""

    def decode(self, outputs, request):
        (rows,) = outputs
        return boxcull.Candidates(rows[:, :4], rows[:, 4], rows[:, 5])


def explained(rows, transform=None, **options):
    return explain(np.array([rows], float), transform, head=Given(), **options)


def assert_true_to_postprocess(output, transform, **options):
    facts = explain(output, transform, **options)
    wanted = postprocess(output, transform, **options)
    assert facts.detections.to_dict() == wanted.to_dict()
    assert sorted(facts.kept) == np.flatnonzero(facts.fates == "kept").tolist()
    np.testing.assert_array_equal(facts.final_scores[facts.kept], wanted.scores)
    np.testing.assert_array_equal(
        facts.candidates.source_indices[facts.kept], wanted.source_indices
    )
    assert (facts.by[facts.fates == "suppressed"] >= 0).all()
    assert facts.draw(PHOTO).std() > 0
    return facts


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"score_threshold": 1.0},
        {"score_threshold": 0.001, "max_candidates": 500, "max_detections": 20},
        {"score_threshold": {"cup": 0.8, "default": 0.1}, "iou_threshold": {"cup": 0.98}},
        {"score_threshold": 0.02, "multi_label": True, "class_agnostic": True},
        {"classes": ["cup"], "overlap": "diou"},
        {"method": "soft", "score_threshold": 0.05},
        {"method": "matrix", "score_threshold": 0.05},
        {"method": "merge"},
        {"method": "none"},
    ],
    ids=str,
)
def test_it_tells_what_postprocess_does(options):
    assert_true_to_postprocess(OUTPUT, LETTERBOX, **options)


@pytest.mark.parametrize(
    ("name", "options", "measure"),
    [
        ("yolo11-segment", {"head": "yolov8-seg", "overlap": "mask"}, "mask IoU"),
        ("yolo11-rotated", {"head": "yolov8-obb"}, "rotated IoU"),
        ("yolo11-pose", {"head": "yolov8-pose", "overlap": "oks"}, "OKS"),
        ("yolov10-end2end", {"head": "end2end"}, "IoU"),
    ],
)
def test_other_heads(name, options, measure):
    saved = np.load(ROOT / f"tests/fixtures/{name}.npz")
    outputs = [saved[key] for key in saved if key.startswith("output")]
    transform = Transform.letterbox((400, 600), 160 if "pose" in name else (160, 192))
    facts = assert_true_to_postprocess(outputs, transform, **options)
    assert facts.measure == measure
    assert len(facts.detections)
    assert (facts.overlaps[facts.by >= 0] > 0.45).all()
    assert "end2end" not in name or facts.counts["suppressed"] == 0


def test_each_fate_has_its_reason():
    rows = [
        [0, 0, 20, 10, 0.95, 0],  # In the padding.
        [0, 30, 10, 40, 0.9, 0],
        [0, 30, 10, 38, 0.8, 0],
        [20, 30, 30, 40, 0.7, 1],
        [40, 30, 50, 40, 0.6, 0],
        [60, 30, 70, 40, 0.5, 0],
        [80, 30, 90, 40, 0.2, 0],
    ]
    options = {"classes": [0], "max_candidates": 4, "max_detections": 1}
    facts = explained(rows, Transform.letterbox((50, 100), 100), **options)
    assert [facts.why(row) for row in range(7)] == [
        "0 0.950 (row 0) has no area inside the image",
        "0 0.900 (row 1) is kept",
        "0 0.800 (row 2) was suppressed by 0 0.900 (row 1), at IoU 0.800, which is above 0.45",
        "1 0.700 (row 3) is not among the classes asked for",
        "0 0.600 (row 4) is not among the best 1 (max_detections)",
        "0 0.500 (row 5) is not among the best 4 (max_candidates)",
        "0 0.200 (row 6) is not above the score threshold of 0.25",
    ]
    assert facts.at(5, 10) == [1, 2]
    data = json.loads(json.dumps(facts.to_dict(), allow_nan=False))
    assert set(data["counts"].values()) == {1}
    assert [row["by"] for row in data["candidates"]] == [None, None, 1, None, None, None, None]


def test_overlap_is_measured_before_clipping():
    rows = [[0, 15, 10, 35, 0.9, 0], [0, 25, 10, 35, 0.8, 0]]  # The same box, once clipped.
    assert explained(rows, Transform.letterbox((50, 100), 100)).overlaps[1] == 0.5


@pytest.mark.parametrize("kind", [boxcull.SoftNMS, boxcull.MatrixNMS])
@pytest.mark.parametrize("decay", ["gaussian", "linear"])
def test_dropped_scores_fell_below_the_threshold(kind, decay):
    facts = explain(OUTPUT, LETTERBOX, method=kind(decay), score_threshold=0.1)
    dropped = facts.fates == "suppressed"
    assert dropped.any()
    assert (facts.final_scores[dropped] <= 0.1).all()
    assert kind is boxcull.MatrixNMS or (facts.fates[facts.by[dropped]] == "kept").all()


def test_matrix_blames_a_box_that_was_dropped_itself():
    rows = [[0, 0, 10, 10, 0.9, 0], [4, 0, 14, 10, 0.6, 0], [5, 0, 15, 10, 0.55, 0]]
    facts = explained(rows, method="matrix", score_threshold=0.5)
    assert facts.by.tolist() == [-1, 0, 1]
    table = np.array(rows)
    np.testing.assert_allclose(facts.final_scores, boxcull.matrix_nms(table[:, :4], table[:, 4])[1])


def test_drawing_needs_the_right_image_or_none():
    facts = explain(OUTPUT)
    np.testing.assert_array_equal(facts.draw()[..., ::-1], facts.draw(channel_order="rgb"))
    with pytest.raises(ValueError, match="belong to an image"):
        explain(OUTPUT, LETTERBOX).draw(np.zeros((9, 9, 3), np.uint8))
