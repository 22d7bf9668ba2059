import numpy as np
import pytest
import shapely

from boxcull import Detections, Masks, convert_boxes, draw

BLACK = np.zeros((100, 100, 3), np.uint8)
WHOLE = [[0, 0, 100, 100]]


def bare(detections, **options):
    return draw(BLACK, detections, show_labels=False, show_scores=False, **options)


def test_touching_masks_are_tinted_and_parted_by_a_line():
    dense = np.zeros((2, 100, 100), bool)
    dense[0, 20:80, 20:50] = dense[1, 20:80, 50:80] = True
    picture = bare(Detections(WHOLE * 2, [0.9, 0.8], masks=dense)).sum(axis=2)
    assert np.array_equal(picture[1:-1, 1:-1] > 0, dense.any(axis=0)[1:-1, 1:-1])
    assert picture[50, 49] == picture[50, 50] > 2 * picture[50, 35]


def test_the_best_mask_lies_on_top():
    masks = Masks.from_crops(np.ones((2, 40, 40), bool), [[20, 20]] * 2, (100, 100))
    found = Detections(WHOLE * 2, [0.5, 0.9], [0, 1], masks=masks)
    assert np.array_equal(bare(found)[20], bare(found[1])[20])


@pytest.mark.parametrize("angle", [0, 1e-4, 0.5, np.pi / 2, 2.5])
@pytest.mark.parametrize("centre", [50, 3, 98])
def test_rotated_outlines_cover_pixels_by_their_distance(angle, centre):
    rotated = np.array([[centre, centre, 60.4, 25, angle]])
    found = Detections(convert_boxes(rotated, "cxcywhr", "xyxy"), [1], rotated_boxes=rotated)
    ring = shapely.LinearRing(convert_boxes(rotated, "cxcywhr", "corners")[0])
    distance = shapely.distance(ring, shapely.points(*(np.mgrid[:100, :100][::-1] + 0.5)))
    picture = bare(found, line_width=3).max(axis=2)
    assert not picture[distance >= 2].any()
    assert picture[distance < 1.95].all()
    assert (picture[distance < 0.99] == picture.max()).all()


def test_coco_poses_have_sides_and_hide_doubtful_points():
    points = np.zeros((1, 17, 3))
    points[0, 5:10] = [70, 20, 1], [30, 20, 1], [70, 50, 1], [30, 50, 1], [70, 80, 0.3]
    found = Detections(WHOLE, [1], keypoints=points)
    picture = bare(found, channel_order="rgb")
    assert (picture[35, 70].argmax(), picture[35, 30].argmax()) == (0, 2)
    assert np.array_equal(bare(found), picture[..., ::-1])
    assert not picture[60:90, 60:80].any()
    assert bare(found, keypoint_threshold=0.2)[65, 70].any()
    assert not bare(found, skeleton=[])[35, 70].any()


def test_other_skeletons_are_joined_on_request_and_checked():
    found = Detections(WHOLE, [1], keypoints=[[[20, 50], [80, 50], [1e30, -1e30]]])
    assert not bare(found)[50, 50].any()
    assert bare(found, skeleton=[(0, 1), (1, 2)])[50, 50].any()
    for skeleton, message in ([(1, 3)], "subtract 1"), ({"port": []}, "sides are"):
        with pytest.raises(ValueError, match=message):
            bare(found, skeleton=skeleton)
    with pytest.raises(ValueError, match="no keypoints"):
        bare(found.replace(keypoints=None), skeleton=[(0, 1)])


@pytest.mark.parametrize("count", [0, 1])
def test_nothing_in_the_picture_draws_nothing(count):
    found = Detections(
        [[200, 200, 210, 210]],
        [1],
        masks=np.zeros((1, 100, 100), bool),
        keypoints=np.full((1, 17, 3), 205),
        rotated_boxes=[[205, 205, 10, 10, 0]],
    )
    assert not draw(BLACK, found[:count]).any()
