import numpy as np
import pytest

from boxcull import Transform, postprocess, suppress
from boxcull.postprocessing import recognise
from tests.head_outputs import assert_same, final_rows, grid_rows, prototypes, with_extras
from tests.reference.heads import to_image
from tests.yolo_outputs import assert_decoded

TRANSFORMS = [Transform.letterbox((600, 800), 256), Transform.stretch((300, 1000), 256)]


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("shape", [(17, 3), (1, 2), (5, 2), (3, 2), (2, 3), (133, 3)])
@pytest.mark.parametrize("final", [False, True])
def test_keypoints_of_any_shape_reach_the_image(transform, shape, final):
    rows = with_extras(grid_rows(), "pose", shape)
    rows = final_rows(rows) if final else rows
    found = postprocess(rows if final else rows.T, transform, keypoint_shape=shape)
    expected = rows[found.source_indices, -shape[0] * shape[1] :].reshape(-1, *shape)
    expected[..., :2] = to_image(expected[..., :2], transform)
    assert len(found) > 3
    np.testing.assert_allclose(found.keypoints, expected, atol=1e-3)


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize("shape", [(17, 3), (5, 2), (4, 3)])
def test_keypoints_are_never_read_as_classes(normalised, shape):
    rows = with_extras(grid_rows(classes=1), "pose", shape)
    expected = postprocess(rows.T, keypoint_shape=shape)
    assert_decoded(expected, rows[:, :5])
    if normalised:
        rows[:, :4] /= 256
        for column in (5, 6):
            rows[:, column :: shape[1]] = (rows[:, column :: shape[1]] / 256).clip(0, 1)
        expected = postprocess(rows.T, keypoint_shape=shape, normalized=True)
        assert expected.keypoints.max() > 200
    if shape == (17, 3):
        assert_same(postprocess(rows.T), expected)
    else:
        with pytest.raises(ValueError, match="keypoint_shape"):
            postprocess(rows.T)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("final", [False, True])
def test_a_rotated_box_keeps_the_ends_of_its_width_and_its_area(transform, final):
    def ends(boxes):
        half = boxes[:, 2:3] / 2 * np.column_stack([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])])
        return np.stack([boxes[:, :2] - half, boxes[:, :2] + half])

    rows = with_extras(grid_rows(), "obb")
    rows = final_rows(rows, centred=True) if final else rows
    found = postprocess(rows if final else rows.T, transform)
    given, boxes = rows[found.source_indices][:, [0, 1, 2, 3, -1]], found.rotated_boxes
    assert len(found) > 3
    np.testing.assert_allclose(ends(boxes), to_image(ends(given), transform), atol=1e-2)
    gain = np.prod(transform.image_shape) / np.prod(transform.content_shape)
    np.testing.assert_allclose(boxes[:, 2] * boxes[:, 3], given[:, 2] * given[:, 3] * gain, 1e-5)


@pytest.mark.parametrize("classes", [1, 2, 15, 52, 80])
def test_an_angle_is_told_from_a_class(classes):
    rows = grid_rows(classes=classes)
    for name, table in (("yolov8", rows), ("yolov8-obb", with_extras(rows, "obb"))):
        for output in (table, table.T):
            head = recognise(output).head
            assert (head.name, head.class_count) == (name, classes)


@pytest.mark.parametrize("method", ["greedy", "soft", "matrix", "merge"])
@pytest.mark.parametrize(
    ("task", "overlap"),
    [
        *(("seg", overlap) for overlap in ("iou", "diou", "mask", "mask_ios")),
        *(("pose", overlap) for overlap in ("iou", "giou", "ciou", "oks")),
        *(("obb", overlap) for overlap in ("iou", "ios")),
    ],
)
def test_every_method_and_overlap_is_suppress_on_all_candidates(task, overlap, method):
    rows = grid_rows(classes=1)
    rows[:, :2] = rows[:, :2] * 0.4 + 76  # Clear of the edges, where boxes are clipped.
    outputs = [with_extras(rows, task).T] + [prototypes()] * (task == "seg")
    options = {"method": method, "overlap": overlap, "score_threshold": 0.25}
    everything = postprocess(outputs, method="none")
    try:
        expected = suppress(everything, **options)
    except ValueError:
        with pytest.raises(ValueError, match=f"{method}|{overlap}"):
            postprocess(outputs, **options)
        return
    found = postprocess(outputs, **options)
    assert expected.scores.sum() < everything.scores.sum()
    if task == "seg" and method == "merge":
        # Masks are cut to the merged boxes, which `suppress` has no prototypes for.
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=1e-3)
    else:
        assert_same(found, expected)


@pytest.mark.parametrize("overlap", ["mask", "oks"])
def test_an_overlap_that_the_head_cannot_give_is_refused(overlap):
    with pytest.raises(ValueError, match="this head gives none"):
        postprocess(grid_rows().T, overlap=overlap)
