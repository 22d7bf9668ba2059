import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxcull.suppression.ranking import rank


@pytest.mark.parametrize("width", [32, 64])
@given(data=st.data())
def test_it_is_a_stable_sort_of_any_finite_scores(width, data):
    numbers = st.floats(allow_nan=False, allow_infinity=False, width=width)
    scores = np.array(data.draw(st.lists(numbers)), f"float{width}")
    scores = np.concatenate([np.nextafter(scores, 0), scores, scores])
    expected = np.argsort(-scores, kind="stable")
    assert rank(scores).tolist() == expected.tolist()
    even = np.arange(0, len(scores), 2)[::-1].copy()
    assert rank(scores, even).tolist() == expected[expected % 2 == 0].tolist()
