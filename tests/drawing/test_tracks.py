import numpy as np

from boxcull import Detections, draw
from boxcull.drawing.colors import class_colors

CANVAS = np.zeros((200, 400, 3), np.uint8)
ONE = Detections([[50, 50, 150, 150]], [0.9], class_names=["cat"])


def test_a_track_keeps_its_colour_whatever_its_class():
    def color(track_id, class_id):
        picture = draw(CANVAS, ONE.replace(track_ids=[track_id], class_ids=[class_id]))
        return picture[149, 100].tolist()

    assert color(1, 0) == color(1, 5) != color(2, 0)


def test_neighbouring_ids_differ_clearly():
    colors = np.array([list(class_colors(n)[:3]) for n in range(1, 2000)])
    for step in (1, 2):
        assert np.linalg.norm(colors[step:] - colors[:-step], axis=1).min() > 80


def test_the_id_comes_with_the_name():
    # Track 0 has the colour of class 0, so only the text can differ.
    tracked = ONE.replace(track_ids=[0])
    assert draw(CANVAS, tracked).any(axis=2).sum() > draw(CANVAS, ONE).any(axis=2).sum()
    assert np.array_equal(*(draw(CANVAS, x, show_labels=False) for x in (ONE, tracked)))


def test_an_id_that_does_not_fit_is_left_out():
    tracked = Detections([[2, 20, 28, 38]], [0.9], track_ids=[2**60])
    small = CANVAS[:40, :30]
    assert np.array_equal(draw(small, tracked), draw(small, tracked, show_labels=False))
