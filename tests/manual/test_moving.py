"""The differences that docs/moving.md states, against the peers themselves."""

import inspect

import cv2
import numpy as np
import pytest

import boxcull
from tests.recorded import recorded_output

SCORES = [0.9, 0.8]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def ops():
    return pytest.importorskip("torchvision").ops


@pytest.fixture
def their_nms(torch):
    suppress = pytest.importorskip("ultralytics.utils.nms").non_max_suppression
    return lambda output, **options: suppress(torch.tensor(output), **options)[0].numpy()


def test_torchvision_suppresses_at_the_threshold_itself(torch, ops):
    call = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 3]]), torch.tensor(SCORES), 0.3
    assert (ops.nms(*call).tolist(), boxcull.nms(*call).tolist()) == ([0], [0, 1])


def test_torchvision_mixes_classes_at_negative_coordinates(torch, ops):
    boxes = torch.tensor([[0.0, 0, 10, 10], [-11, -11, -1, -1]])
    call = boxes, torch.tensor(SCORES), torch.tensor([0, 1]), 0.5
    assert (len(ops.batched_nms(*call)), len(boxcull.batched_nms(*call))) == (1, 2)


def test_torchvision_gives_nan_for_boxes_with_no_area(torch, ops):
    point = torch.ones(1, 4)
    assert ops.box_iou(point, point).isnan().item()
    assert boxcull.iou(point, point).item() == 0


@pytest.mark.parametrize("box", [[np.nan, 0, 1, 1], [5.0, 5, 0, 0]])
def test_torchvision_takes_broken_boxes(torch, ops, box):
    call = torch.tensor([box]), torch.ones(1), 0.5
    assert ops.nms(*call).tolist() == [0]
    with pytest.raises(ValueError, match="boxes"):
        boxcull.nms(*call)


def test_opencv_counts_top_k_before_suppression():
    boxes, scores = [[0, 0, 9, 9], [0, 0, 9, 9], [50, 0, 9, 9]], [0.9, 0.8, 0.7]
    assert list(cv2.dnn.NMSBoxes(boxes, scores, 0, 0.5, top_k=2)) == [0]
    assert boxcull.nms(boxes, scores, 0.5, box_format="xywh", max_detections=2).tolist() == [0, 2]


def test_opencv_lets_boxes_with_no_area_suppress_each_other():
    boxes = [[0, 0, 0, 0], [50, 50, 0, 0]]
    assert len(cv2.dnn.NMSBoxes(boxes, SCORES, 0, 0.5)) == 1
    assert len(boxcull.nms(boxes, SCORES, 0.5, box_format="xywh")) == 2


def test_opencv_suppresses_a_rotated_box_inside_another():
    rectangles = [((50, 50), (80, 80), 30), ((50, 50), (10, 10), 30)]
    boxes = [[*centre, *size, np.radians(angle)] for centre, size, angle in rectangles]
    assert len(cv2.dnn.NMSBoxesRotated(rectangles, SCORES, 0, 0.5)) == 1
    assert len(boxcull.nms(boxes, SCORES, 0.5, box_format="cxcywhr")) == 2


def test_ultralytics_has_the_defaults_that_the_page_names():
    settings = pytest.importorskip("ultralytics.cfg").DEFAULT_CFG
    function = pytest.importorskip("ultralytics.utils.nms").non_max_suppression
    limits = inspect.signature(function).parameters
    assert (settings.iou, settings.max_det) == (0.7, 300)
    assert (limits["max_nms"].default, limits["max_wh"].default) == (30_000, 7680)


def test_ultralytics_agrees_at_equal_settings(their_nms):
    output = recorded_output()
    ours = boxcull.postprocess(output, score_threshold=0.01, iou_threshold=0.7).to_array()
    np.testing.assert_allclose(ours, their_nms(output, conf_thres=0.01, iou_thres=0.7), atol=1e-3)


def test_ultralytics_mixes_classes_far_apart(their_nms):
    output = np.zeros((1, 6, 8400), np.float32)
    output[0, :, :2] = np.transpose([[7700, 7700, 20, 20, 0.9, 0], [20, 20, 20, 20, 0, 0.8]])
    assert (len(their_nms(output)), len(boxcull.postprocess(output, head="yolov8"))) == (1, 2)


def test_ultralytics_estimates_the_overlap_of_rotated_boxes(torch):
    estimate = pytest.importorskip("ultralytics.utils.metrics").batch_probiou
    first, second = torch.tensor([[[0.0, 0, 10, 10, 0]], [[0, 0, 10, 10, np.pi / 4]]])
    assert estimate(first, second).item() > 0.99
    assert boxcull.iou(first, second, box_format="cxcywhr").item() == pytest.approx(0.5**0.5)
