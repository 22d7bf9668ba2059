import numpy as np
import pytest

import boxcull
from tests.head_outputs import final_rows, grid_rows, prototypes, quantize, with_extras
from tests.reference.greedy import greedy_nms as greedy_nms
from tests.reliability.fuzzing import (
    NUMBERS,
    STRAYS,
    assert_sound,
    damaged_array,
    damaged_value,
    fuzz,
    pick,
)

OVERLAPS = ["iou", "giou", "diou", "ciou", "ios"]


def scene(rng, counts=(0, 1, 15, 16, 17, 33, 200, 3000)):
    count = pick(rng, counts)
    corners = rng.uniform(0, pick(rng, [5, 500]), (count, 2))
    boxes = np.hstack([corners, corners + rng.uniform(0, 40, (count, 2))]).astype(np.float32)
    return [boxes, rng.random(count, np.float32).round(2), rng.integers(0, 3, count)]


def damage_one(rng, arrays):
    at = pick(rng, [0, rng.integers(len(arrays))])
    return [damaged_array(rng, each) if n == at else each for n, each in enumerate(arrays)]


def some_options(rng, **choices):
    options = {name: pick(rng, each) for name, each in choices.items() if rng.random() < 0.3}
    if rng.random() < 0.2:
        options[pick(rng, list(choices))] = pick(rng, STRAYS + NUMBERS)
    return options


def boxes_and_options(rng, **choices):
    arrays = scene(rng)
    formats = ["xywh", "cxcywh", "yxyx", "cxcywhr"]
    options = some_options(rng, overlap=OVERLAPS, box_format=formats, **choices)
    if options.get("box_format") == "cxcywhr":
        arrays[0] = np.column_stack([arrays[0], arrays[1] * 7])
    return *damage_one(rng, arrays), options


@pytest.mark.parametrize("name", ["nms", "soft_nms", "matrix_nms", "merge_nms"])
def test_suppression(name):
    def case(rng):
        boxes, scores, class_ids, options = boxes_and_options(
            rng,
            iou_threshold=[0, 0.5, 1],
            score_threshold=[0, 0.5],
            max_detections=[0, 1, 20],
            pixel_inclusive=[True],
        )
        kept = getattr(boxcull, name)(
            boxes, scores, class_ids=pick(rng, [None, class_ids]), **options
        )
        if name != "nms":
            kept, revised = kept
            assert np.isfinite(revised).all(), "the revised values are not finite"
        assert len(set(kept.tolist()) & set(range(len(boxes)))) == len(kept)

    fuzz(case, 250)


def test_what_nms_keeps_of_odd_boxes_is_right():
    def case(rng):
        boxes, scores = damage_one(rng, scene(rng, (1, 17, 40))[:2])
        kept = boxcull.nms(boxes, scores, 0.45)
        if len(boxes) and getattr(boxes, "dtype", None) == np.float32:
            expected = greedy_nms(boxes.astype(float), np.ravel(scores).astype(float), 0.45)
            assert kept.tolist() == list(expected), "the wrong boxes were kept"

    fuzz(case, 300)


def test_iou():
    def case(rng):
        boxes, _, _, options = boxes_and_options(rng, paired=[True], pixel_inclusive=[True])
        others = boxes[:40] if isinstance(boxes, np.ndarray) and boxes.ndim else boxes
        values = boxcull.iou(boxes, others, **options)
        assert ((values >= -1.5) & (values <= 1.001)).all(), f"out of range under {options}"

    fuzz(case, 300)


def test_conversion():
    def case(rng):
        formats = [pick(rng, ["xyxy", "xywh", "cxcywh", "yxyx", "cxcywhr", None]) for _ in "ab"]
        converted = boxcull.convert_boxes(damaged_array(rng, scene(rng)[0]), *formats)
        assert np.isfinite(converted).all(), "the boxes are not finite"

    fuzz(case, 300)


def test_detections_and_their_operations():
    def case(rng):
        boxes, scores, class_ids = damage_one(rng, scene(rng, (0, 1, 17, 100)))
        found = boxcull.Detections(boxes, scores, class_ids, image_shape=(600, 600))
        options = some_options(
            rng, iou_threshold=[0, 1, {0: 0.5, "default": 0.2}], classes=[[0]], max_detections=[3]
        )
        assert_sound(boxcull.suppress(found, method=pick(rng, ["greedy", "merge"]), **options))
        assert_sound(boxcull.fuse([found, found[::2]]))
        assert (
            boxcull.Detections.from_dict(found.to_dict()).scores.tolist() == found.scores.tolist()
        )
        tracker = boxcull.Tracker()
        for _ in range(3):
            assert_sound(tracker.update(found))

    fuzz(case, 300)


def test_masks():
    dense = np.random.default_rng(0).random((2, 9, 7)) < 0.4
    encodings = [*boxcull.Masks.from_dense(dense).to_rle(), {"size": [9, 7], "counts": [5, 50, 8]}]

    def case(rng):
        if (kind := rng.integers(4)) == 0:
            masks = boxcull.Masks.from_dense(damaged_array(rng, dense.astype(np.float32)))
        elif kind == 1:
            ring = damaged_array(rng, rng.uniform(-2, 12, (5, 2)))
            masks = boxcull.Masks.from_polygons([[ring]], (9, 7))
        elif kind == 2:
            masks = boxcull.Masks.from_rle(damaged_value(rng, encodings))
        else:
            counts = rng.integers(46, 114, rng.integers(30), np.uint8).tobytes()
            masks = boxcull.Masks.from_rle([{"size": [3, 5], "counts": counts}])
        assert masks.areas.tolist() == masks.to_dense().sum(axis=(1, 2)).tolist()
        assert boxcull.Masks.from_rle(masks.to_rle(), masks.image_shape) == masks

    fuzz(case, 800)


def test_preprocess_and_tiles():
    def case(rng):
        image = rng.integers(0, 256, (pick(rng, [1, 30, 99]), pick(rng, [1, 33]), 3), np.uint8)
        shape = pick(rng, [1, 32, (33, 11), damaged_value(rng, [20, 30])])
        options = some_options(rng, layout=["nhwc"], resize=["stretch"], mean=[9], scale=[0.5])
        tensor, transform = boxcull.preprocess(damaged_array(rng, image), shape, **options)
        assert np.isfinite(tensor).all(), "the input is not finite"
        overlap = pick(rng, [0, 0.2, 0.99, pick(rng, NUMBERS)])
        windows = boxcull.tile_windows(transform.image_shape, shape, overlap)
        assert windows[:, 2:].max(axis=0).tolist() == list(transform.image_shape[::-1])

    fuzz(case, 500)


def head_outputs():
    shape = 128, 128
    rows, objects = grid_rows(shape), grid_rows(shape, objectness=True, per_cell=3)
    dense = {task: with_extras(rows, task).T[None] for task in ("seg", "pose", "obb")}
    final, (steps, quantization, _) = final_rows(rows), quantize(rows.T[None] / 128)
    offsets = np.hstack([np.full((len(rows), 4), 0.5, np.float32), objects[::3, 4:]])
    maps = [np.random.default_rng(0).normal(-3, 2, (1, 67, n, n)) for n in (16, 8, 4)]
    return [
        ("yolov8", [rows.T[None]], {}),
        ("yolov8", [steps], {"quantization": quantization}),
        ("yolov8-seg", [dense["seg"], prototypes(shape)[None]], {}),
        ("yolov8-pose", [dense["pose"]], {"keypoint_shape": (17, 3)}),
        ("yolov8-obb", [dense["obb"]], {}),
        ("yolov8-raw", [each.astype(np.float32) for each in maps], {}),
        ("yolov5", [objects[None]], {}),
        ("yolox", [offsets[None]], {}),
        ("end2end", [final[None]], {}),
        ("detr", [rows[None, :100, 4:] * 20 - 9, rows[None, :100, :4] / 200], {}),
        ("split-cxcywh", [rows[None, :, :4], rows[None, :, 4:]], {}),
    ]


def test_damaged_outputs_of_each_head():
    heads = head_outputs()

    def case(rng):
        head, outputs, needed = pick(rng, heads)
        options = needed | some_options(
            rng,
            score_threshold=[0, 0.5, 1],
            multi_label=[True],
            normalized=[False, True],
            max_candidates=[0, 5],
            class_names=[["a", "b", "c"]],
            input_shape=[128],
        )
        transform = pick(rng, [None, boxcull.Transform.letterbox((90, 200), 128)])
        outputs = damage_one(rng, outputs)
        assert_sound(
            boxcull.postprocess(outputs, transform, head=pick(rng, [None, head]), **options)
        )

    fuzz(case, 1200)


def test_identifying_outputs_of_any_shape():
    sizes = [0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 16, 21, 32, 38, 56, 63, 67, 84, 85, 100, 300, 336]
    names = [head for head, _, _ in head_outputs()]

    def case(rng):
        shapes = [
            (1, *(pick(rng, sizes) for _ in range(pick(rng, [0, 1, 2, 2, 2, 3]))))
            for _ in range(pick(rng, [1, 1, 1, 2, 3]))
        ]
        outputs = [
            rng.random(
                (*shape[:2], *(min(side, 40) for side in shape[2:])) if len(shape) > 3 else shape,
                np.float32,
            )
            * pick(rng, [0, 1, 1, -1, 100])
            for shape in shapes
        ]
        head = pick(rng, [None, pick(rng, names)])
        for found in boxcull.postprocess_batch(outputs, head=head, max_candidates=50):
            assert_sound(found)

    fuzz(case, 1200)
