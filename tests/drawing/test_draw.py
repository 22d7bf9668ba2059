import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from boxcull import Detections, draw
from boxcull.drawing.colors import class_colors
from boxcull.media.images import encode_image

BLACK = np.zeros((200, 300, 3), np.uint8)
BOXES_ONLY = {"show_labels": False, "show_scores": False}


def cup(box=(50, 60, 150, 160), **fields):
    return Detections([box], [0.9], [3], class_names={3: "cup"}, **fields)


def label_area(detections, image=BLACK, **options):
    return (draw(image, detections, **options) != draw(image, detections, **BOXES_ONLY)).any(axis=2)


def test_the_outline_lies_inside_the_box_in_the_class_colour():
    expected = BLACK.copy()
    expected[60:160, 50:150] = list(class_colors(3)[2::-1])
    expected[63:157, 53:147] = 0
    np.testing.assert_array_equal(draw(BLACK, cup(), line_width=3, **BOXES_ONLY), expected)


def test_the_picture_comes_back_new_and_in_the_callers_form():
    bgr = np.full((200, 300, 3), (10, 20, 30), np.uint8)
    rgb = bgr[..., ::-1].copy()
    pil = Image.fromarray(rgb)
    expected = draw(bgr, cup())

    np.testing.assert_array_equal(draw(encode_image(bgr, ".png"), cup()), expected)
    np.testing.assert_array_equal(draw(rgb, cup(), channel_order="rgb"), expected[..., ::-1])
    assert draw(pil, cup()).tobytes() == expected[..., ::-1].tobytes()
    assert (bgr == (10, 20, 30)).all()
    assert (rgb == (30, 20, 10)).all()
    assert pil.tobytes() == rgb.tobytes()


@pytest.mark.parametrize("detections", [Detections([], []), cup((400, 10, 500, 50))])
def test_nothing_in_view_gives_a_plain_copy(detections):
    picture = draw(BLACK, detections)
    assert picture is not BLACK
    np.testing.assert_array_equal(picture, BLACK)


@pytest.mark.parametrize("corner", [(0, 0), (290, 0), (0, 190), (290, 190)])
def test_a_label_at_an_edge_shows_whole(corner):
    x, y = corner
    whole = label_area(cup((100, 100, 110, 110))).sum()
    assert label_area(cup((x, y, x + 10, y + 10))).sum() == whole > 0


def test_labels_of_one_spot_move_apart():
    alone = label_area(cup()).sum()
    four = label_area(Detections.concatenate([cup()] * 4)).sum()
    assert four > 3.7 * alone


def test_the_best_score_is_on_top():
    crowd = Detections([[50, 60, 150, 160]] * 12, np.linspace(0.1, 0.9, 12), range(12))
    best = draw(BLACK, crowd[-1], font_size=12)
    label = label_area(crowd[-1], font_size=12)
    np.testing.assert_array_equal(draw(BLACK, crowd, font_size=12)[label], best[label])
    outlines = draw(BLACK, crowd, **BOXES_ONLY)
    np.testing.assert_array_equal(outlines, draw(BLACK, crowd[-1], **BOXES_ONLY))


def test_lines_and_text_grow_with_the_picture():
    large = np.zeros((2000, 3000, 3), np.uint8)
    scaled = cup((500, 600, 1500, 1600))
    assert label_area(scaled, large).sum() > 10 * label_area(cup()).sum()
    assert draw(large, scaled)[1000].any(axis=1).sum() >= 10


def test_names_and_scores_can_each_be_left_out():
    both, name, score = (
        label_area(cup(), **options).sum()
        for options in ({}, {"show_scores": False}, {"show_labels": False})
    )
    assert min(name, score) > 0
    assert name + score == both


coordinates = st.floats(-20, 100) | st.sampled_from([-1e30, 1e30])
boxes = st.tuples(*[coordinates] * 4).map(
    lambda c: [min(c[0], c[2]), min(c[1], c[3]), max(c[0], c[2]), max(c[1], c[3])]
)


@given(st.integers(1, 80), st.integers(1, 80), st.lists(boxes, max_size=5), st.integers(1, 50))
def test_any_box_on_any_picture_shows_if_it_is_in_view(height, width, rows, line_width):
    image = np.zeros((height, width, 3), np.uint8)
    detections = Detections(rows, [0.5] * len(rows), class_names=["a rather long name"])
    in_view = any(x1 <= width and y1 <= height and min(x2, y2) >= 0 for x1, y1, x2, y2 in rows)
    assert draw(image, detections, line_width=line_width).any() == in_view


def test_colours_differ_and_their_text_is_readable():
    class_ids = [*range(200), -1, 2**62]
    colors = np.array([list(class_colors(class_id)) for class_id in class_ids]).reshape(-1, 2, 3)
    assert len(np.unique(colors[:80, 0], axis=0)) == 80
    levels = colors / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    assert (luminance.max(axis=1) / luminance.min(axis=1)).min() >= 4.5


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match=r"\(640, 640\).*\(200, 300\)"):
        draw(BLACK, cup(image_shape=640))
    with pytest.raises(TypeError, match="from_array"):
        draw(BLACK, np.zeros((1, 6)))
    with pytest.raises(ValueError, match=r"no-such-font\.ttf"):
        draw(BLACK, Detections([], []), font="no-such-font.ttf")
    with pytest.raises(ValueError, match="line_width"):
        draw(BLACK, cup(), line_width=0)
    with pytest.raises(ValueError, match="font_size"):
        draw(BLACK, cup(), font_size=0.5)


def test_labels_leave_most_of_a_thumbnail_in_view():
    thumbnail = np.zeros((72, 96, 3), np.uint8)
    rows = [[8 * n, 6 * n, 8 * n + 12, 6 * n + 20] for n in range(9)]
    crowd = Detections(rows, np.linspace(0.9, 0.5, 9), class_names=["person"])
    labelled = label_area(crowd, thumbnail)
    assert labelled.mean() <= 0.3
    best = label_area(crowd[0], thumbnail)
    assert best.any()
    np.testing.assert_array_equal(draw(thumbnail, crowd)[best], draw(thumbnail, crowd[0])[best])
    assert label_area(crowd, thumbnail, font_size=10).mean() > 0.5
