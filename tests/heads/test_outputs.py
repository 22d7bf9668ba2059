import numpy as np
import pytest

from boxcull import Transform, postprocess, postprocess_batch
from tests.head_outputs import assert_same, final_rows, grid_rows, prototypes, with_extras

TRANSFORMS = [Transform.letterbox(shape, 256) for shape in ((99, 120), (300, 300), (70, 50))]


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize(
    "make",
    [
        lambda rows: [with_extras(rows, "seg").T, prototypes()],
        lambda rows: [rows[:, :4], rows[:, 4:]],
        lambda rows: [np.log(rows[:300, 4:]), rows[:300, :4] / 256],
    ],
    ids=["segment", "split", "rtdetr"],
)
def test_a_batch_of_several_outputs_is_each_of_its_images(size, make):
    images, transforms = [make(grid_rows(seed=seed)) for seed in range(size)], TRANSFORMS[:size]
    stacked = [np.stack(outputs) for outputs in zip(*images, strict=True)]
    for batch in (stacked, dict(zip("ab", stacked, strict=True)), images):
        results = postprocess_batch(batch, transforms)
        for found, image, transform in zip(results, images, transforms, strict=True):
            expected = postprocess(image, transform)
            np.testing.assert_array_equal(found.to_array(), expected.to_array())
            if expected.masks is not None:
                assert_same(found, expected)


@pytest.mark.parametrize("counts", [(3, 10), (0, 1, 20), (6, 7)])
def test_images_may_have_different_numbers_of_final_rows(counts):
    rows = final_rows(grid_rows())
    for batch in ([rows[:n] for n in counts], [rows[None, :n] for n in counts]):
        assert tuple(map(len, postprocess_batch(batch))) == counts


FLAT = np.zeros(84 * 8400, np.float32)


@pytest.mark.parametrize(
    ("output", "options"),
    [
        (FLAT, {}),
        (FLAT, {"head": "yolov8"}),
        (FLAT[None], {"class_names": ["cat", "dog"]}),
        (FLAT[:1800], {}),
        (FLAT[:1800], {"head": "end2end"}),
        ([FLAT], {}),
        ([FLAT, FLAT[:6400]], {}),
    ],
)
def test_a_flat_buffer_must_be_reshaped(output, options):
    with pytest.raises(ValueError, match=r"flat buffer.*reshape"):
        postprocess(output, **options)


def test_a_lone_row_of_many_classes_is_no_flat_buffer():
    row = np.zeros(4 + 1203)
    row[:4], row[1000] = 50, 0.9
    assert postprocess(row, head="yolov8").class_ids.tolist() == [996]
