"""A method means the same on the command line, in `Detector`, `postprocess` and `suppress`."""

import pickle

import pytest
from numpy.testing import assert_allclose

from boxcull import Detector, MatrixNMS, SoftNMS, postprocess, suppress


@pytest.mark.parametrize(
    ("text", "method"),
    [
        ("soft", SoftNMS()),
        ("soft,sigma=3", SoftNMS(sigma=3)),
        ("'matrix, decay = linear'", MatrixNMS("linear")),
        ("matrix --method sigma=2", MatrixNMS(sigma=2)),
        ("merge", "merge"),
    ],
)
def test_every_way_in_agrees(run, recorded, text, method):
    options = {"method": method, "score_threshold": 0.01}
    expected = suppress(postprocess(recorded, method="none", score_threshold=0.01), **options)
    assert expected != postprocess(recorded, score_threshold=0.01)
    assert postprocess(recorded, **options) == expected
    detector = pickle.loads(pickle.dumps(Detector("model.onnx", **options)))
    assert_allclose(detector("photo.png").scores, expected.scores)
    [record] = run(f"detect photo.png --model model.onnx --conf 0.01 --method {text} -o -").records
    assert_allclose(record["scores"], expected.scores, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sfot", "--method must be one of"),
        ("merge,sigma=1", "only soft and matrix have settings"),
        ("soft,0.3", "written as soft,sigma=0.3"),
        ("soft,sigma=1,sigma=2", "written as soft,sigma=0.3"),
        ("soft,sigma=low", "sigma must be a number"),
        ("soft,decay=linear,sigma=1", "no meaning"),
        ("soft --overlap mask", "this head gives none"),
    ],
)
def test_a_bad_method_is_explained(run, text, message):
    assert message in run(f"postprocess output.npy --method {text}").error
