import contextlib
from pathlib import Path

import numpy as np
import pytest

from boxcull import Detections
from boxcull.batch.journal import Journal
from boxcull.formats.files import write_detections
from boxcull.formats.records import Record


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("format", ["jsonl", "csv", "coco"])
def test_every_column_is_spelled_as_before(tmp_path, dtype, format):
    rng, image = np.random.default_rng(0), Path(__file__)
    boxes = (rng.random((3, 4)) + np.array([0, 0, 9, 9])).astype(dtype)
    masks = np.zeros((3, 20, 30), bool)
    masks[:, 2:8, 2:8] = rng.random((3, 6, 6)) > 0.5
    found = Detections(
        boxes,
        rng.random(3, dtype),
        [0, 1, 0],
        class_names=["cat", "狗"],
        image_shape=(20, 30),
        source_indices=[5, 6, 7],
        masks=masks,
        keypoints=rng.random((3, 2, 3), dtype),
    )
    with contextlib.suppress(KeyboardInterrupt), Journal(tmp_path / "a", False, {}) as journal:
        records = journal.around([Record(image.as_posix(), found)])
        write_detections(tmp_path / "a", records, format)
        raise KeyboardInterrupt
    with Journal(tmp_path / "a", False, {}) as journal:
        assert journal.resume([image]) == []
        write_detections(tmp_path / "b", journal.around([]), format)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
