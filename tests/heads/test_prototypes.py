import numpy as np
import pytest

from boxcull import Transform, postprocess, preprocess
from tests.head_outputs import final_rows, grid_rows, prototypes, with_extras
from tests.reference.heads import mask_logits
from tests.yolo_outputs import assert_decoded

TRANSFORMS = [
    Transform.letterbox((333, 217), 256),
    Transform.letterbox((61, 97), 256, centered=False),
    Transform.stretch((40, 700), 256),
    Transform.stretch((1, 1), 256),
    Transform((90, 70), (256, 256), (101, 150), (33, 7)),
    # A side of 128 gives as many cells as there are prototypes.
    Transform.letterbox((300, 400), (128, 160)),
    Transform.letterbox((400, 300), (160, 128)),
]


def assert_masks(found, rows, planes, transform):
    assert len(found) > 0
    masks = found.masks.to_dense()
    for mask, box, source in zip(masks, found.boxes, found.source_indices, strict=True):
        logits = mask_logits(rows[source, -32:], planes, box, transform)
        clear = np.abs(logits) > 1e-3
        np.testing.assert_array_equal(mask[clear], logits[clear] > 0)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_masks_equal_the_reference(transform, channels_last, dtype):
    rows = with_extras(grid_rows(transform.input_shape), "seg")
    planes = prototypes(transform.input_shape).astype(dtype)
    given = planes.transpose(1, 2, 0).copy() if channels_last else planes
    found = postprocess([rows.T[None].copy(), given[None]], transform)
    assert_masks(found, rows, planes, transform)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("classes", [1, 3, 80])
def test_yolov5_segment(order, classes):
    rows = with_extras(grid_rows(classes=classes, objectness=True, per_cell=3), "seg")
    rows[:, :2] = rows[:, :2] * 0.4 + 76  # Clear of the edges, where boxes are clipped.
    found = postprocess([rows[None], prototypes()[None]][::order])
    assert_decoded(found, rows[:, :-32], objectness=True)
    assert_masks(found, rows, prototypes(), Transform.stretch(256, 256))


def test_end_to_end_segment():
    rows = final_rows(with_extras(grid_rows(), "seg"))
    outputs = [rows[None], prototypes()[None]]
    assert_masks(postprocess(outputs, TRANSFORMS[0]), rows, prototypes(), TRANSFORMS[0])
    with pytest.raises(ValueError, match="size that the model was run at"):
        postprocess(outputs, Transform.letterbox((300, 500), (160, 256)))


def test_nothing_found_gives_no_masks():
    outputs = [with_extras(grid_rows(), "seg").T, prototypes()]
    found = postprocess(outputs, TRANSFORMS[0], score_threshold=1)
    assert found.masks.to_dense().shape == (0, 333, 217)


def test_nan_in_the_prototypes_is_reported():
    with pytest.raises(ValueError, match="NaN or infinity in its mask prototypes"):
        postprocess([with_extras(grid_rows(), "seg").T, prototypes() * np.nan])


def test_masks_agree_with_ultralytics_retina_masks(assets):
    ops = pytest.importorskip("ultralytics.utils.ops")
    torch, runtime = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(assets / "models" / "yolov8n-seg-320.onnx")
    overlaps = []
    for photo in sorted((assets / "coco" / "images").iterdir())[:32]:
        tensor, transform = preprocess(photo, input_shape=320)
        table, planes = outputs = session.run(None, {"images": tensor})
        if len(found := postprocess(outputs, transform)):
            given = planes[0], table[0, -32:].T[found.source_indices], found.boxes
            theirs = ops.process_mask_native(*map(torch.tensor, given), transform.image_shape)
            ours, theirs = found.masks.to_dense(), theirs.numpy() > 0
            shared, either = (ours & theirs).sum(axis=(1, 2)), (ours | theirs).sum(axis=(1, 2))
            overlaps.extend(shared[either > 0] / either[either > 0])
    assert len(overlaps) > 50
    assert np.mean(overlaps) >= 0.97
