"""Box mAP on 128 photos, against that of a plain NumPy decoder with torchvision's NMS."""

import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from boxcull import Detector, convert_boxes


@pytest.mark.parametrize(
    ("name", "head", "expected"),
    [
        ("yolov8n", "yolov8", (0.4157, 0.5669)),
        ("yolov5n-fp16", "yolov5", (0.3341, 0.5073)),
        ("yolox-nano", "yolox", (0.3375, 0.4856)),
        ("yolov8n-seg-320", "yolov8-seg", (0.3354, 0.4624)),
    ],
)
def test_a_model_reaches_its_map_with_only_thresholds(assets, name, head, expected):
    truth = COCO(assets / "coco/instances.json")
    categories = sorted(truth.cats)
    detector = Detector(
        assets / f"models/{name}.onnx", score_threshold=0.001, iou_threshold=0.7, max_detections=300
    )
    rows = []
    for image_id, image in truth.imgs.items():
        found = detector(assets / "coco/images" / image["file_name"])
        boxes = convert_boxes(found.boxes, "xyxy", "xywh").tolist()
        rows += [
            {"image_id": image_id, "category_id": categories[class_id], "bbox": box, "score": score}
            for box, score, class_id in zip(boxes, found.scores, found.class_ids, strict=True)
        ]
    evaluation = COCOeval(truth, truth.loadRes(rows), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert detector.head == head
    assert tuple(evaluation.stats[:2]) == pytest.approx(expected, abs=0.003)
