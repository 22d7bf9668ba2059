import numpy as np
import pytest

from boxcull import Candidates, Head, Transform, postprocess

BOXES = np.float32([[[10, 10, 110, 110], [11, 10, 111, 110], [0, 0, 5, 5], [20, 20, 30, 30]]])
OUTPUTS = [BOXES, np.float32([[[0.6], [0.9], [0.1], [0.5]]])]


class Own(Head):
    class_count = 2

    def __init__(self, **changes):
        self.changes = changes

    def decode(self, outputs, request):
        boxes, scores = outputs
        return Candidates(boxes, scores[:, 0], [0, 0, 0, 1])._replace(**self.changes)


def test_a_head_of_ones_own_gets_thresholds_suppression_names_and_the_transform():
    head = Own(keypoints=lambda rows: BOXES[0, rows].reshape(-1, 2, 2))
    found = postprocess(OUTPUTS, Transform.stretch(400, 200), head=head, class_names=["a", "b"])
    assert found.source_indices.tolist() == [1, 3]
    np.testing.assert_array_equal(found.boxes, BOXES[0, [1, 3]] * 2)
    np.testing.assert_array_equal(found.keypoints.reshape(-1, 4), found.boxes)
    assert postprocess(OUTPUTS, head=head, class_names=["a", "b"], classes=["b"]).scores == [0.5]


def test_it_is_given_floats_and_may_be_final():
    head = Own()
    head.final = True
    outputs = [np.uint8(BOXES), np.uint8(OUTPUTS[1] * 10 + 0.5)]
    found = postprocess(outputs, head=head, quantization=[(1, 0), (0.1, 0)])
    assert found.scores == pytest.approx([0.9, 0.6, 0.5])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": [0.5]}, "the head's scores"),
        ({"scores": [np.nan] * 4}, "the head's scores"),
        ({"class_ids": [0]}, "the head's class_ids"),
        ({"boxes": np.zeros((4, 3))}, "the head's boxes"),
        ({"rotated_boxes": np.ones((2, 5))}, "2 rotated_boxes for 4"),
    ],
)
def test_its_mistakes_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        postprocess(OUTPUTS, head=Own(**changes))
