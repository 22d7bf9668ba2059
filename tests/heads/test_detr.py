import numpy as np
import pytest

from boxcull import Transform, postprocess
from tests.reference.heads import sigmoid, softmax
from tests.reference.yolo import decode_yolo


def queries(columns, with_softmax, count=100):
    rng = np.random.default_rng(0)
    logits = rng.normal(-6, 1, (count, columns))
    logits[:, -1] += 12 * with_softmax
    for class_ids in rng.integers(0, columns - with_softmax, (2, 20)):
        logits[np.arange(20) * 3, class_ids] = rng.normal(8 if with_softmax else 1, 0.5, 20)
    boxes = np.hstack([rng.uniform(0.3, 0.7, (count, 2)), rng.uniform(0.1, 0.5, (count, 2))])
    return np.float32(logits), np.float32(boxes)


@pytest.mark.parametrize("with_softmax", [True, False])
@pytest.mark.parametrize("columns", [2, 4, 80, 92])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "options", [{"method": "none"}, {"method": "none", "multi_label": True}, {"iou_threshold": 0.2}]
)
def test_both_forms_equal_the_reference(with_softmax, columns, order, options):
    logits, boxes = queries(columns, with_softmax)
    scores = softmax(logits)[:, :-1] if with_softmax else sigmoid(logits)
    expected = decode_yolo(np.hstack([boxes * (500, 300, 500, 300), scores]), False, **options)
    given = {name: value for name, value in options.items() if name != "method"}
    outputs = [logits[None], boxes[None]][::order]
    found = postprocess(outputs, Transform.stretch((300, 500), 640), **given)
    assert len(found) > 2
    columns = found.boxes, found.scores, found.class_ids, found.source_indices
    for column, wanted in zip(columns, expected, strict=True):
        np.testing.assert_allclose(column, wanted, rtol=1e-5)


def test_hidden_states_are_passed_over_and_classes_have_cocos_ids():
    logits, boxes = queries(92, True)
    logits[0, 18] = 30
    named = {"logits": logits, "pred_boxes": boxes, "last_hidden_state": np.zeros((100, 256))}
    found = postprocess(named, input_shape=640)
    assert found.class_names[found.class_ids[0]] == "dog"


def test_scores_get_no_second_sigmoid():
    logits, boxes = queries(80, False, 300)
    outputs = [np.float32(sigmoid(logits)), boxes]
    for head in (None, "rtdetr", "detr"):
        with pytest.raises(ValueError, match='head="split-cxcywh"'):
            postprocess(outputs, head=head, input_shape=640)
    found = postprocess(outputs, head="split-cxcywh", input_shape=640, method="none")
    np.testing.assert_allclose(found.boxes, postprocess([logits, boxes], input_shape=640).boxes)


@pytest.mark.parametrize(("head", "columns"), [("detr", 92), ("rtdetr", 80)])
def test_nan_is_reported(head, columns):
    logits, boxes = queries(columns, head == "detr")
    logits[50, 7] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        postprocess([logits, boxes], head=head, input_shape=640)
