import numba
import numpy as np
import pytest

from benchmarks import results
from benchmarks.agreement import BOUNDARY, SHIFTING, TIES, DisagreementError, compare_kept
from benchmarks.growth import traced
from benchmarks.harness import Contender, Race, Target, Work
from benchmarks.scenes import Boxes
from benchmarks.settings import Settings

# Box 1 overlaps box 0 by 0.82, box 2 overlaps it by exactly 0.5, and box 3 stands alone.
CORNERS = np.float32([[0, 0, 10, 10], [-1, 0, 9, 10], [5, 0, 10, 10], [50, 50, 60, 60]])
GIVEN = Boxes(CORNERS, np.float32([0.9, 0.8, 0.7, 0.6]))
RIGHT = np.array([0, 2, 3])


class Brief(Settings):
    seconds = 0.001


def race(ours, theirs):
    def answering(kept):
        return Contender(lambda: np.array(kept), lambda given: ())

    def compare(given, ours, theirs, name):
        return compare_kept(given, 0.5, ours, theirs)

    work = Work([GIVEN], answering(ours), {"peer": answering(theirs)}, compare)
    return Race(lambda settings: work, [Target(1, 2)])(Brief())


@pytest.mark.parametrize("wrong", [[0, 1, 2, 3], [0, 2], [1, 2, 3], [0, 2, 3, 3]])
def test_a_wrong_result_on_either_side_fails_the_row(wrong):
    with pytest.raises(DisagreementError, match="against peer on input 0"):
        race(wrong, RIGHT)
    with pytest.raises(DisagreementError, match="against peer on input 0"):
        race(RIGHT, wrong)


def test_the_ratio_is_the_peers_time_over_ours():
    result = race(RIGHT, RIGHT[::-1])
    assert result.figures[0].value == result.seconds["peer"] / result.seconds["boxcull"]
    assert result.notes == []


def test_the_boundary_rule_is_reported():
    assert race(RIGHT, [0, 3]).notes == [f"{BOUNDARY}: peer on 1 of 1 inputs"]


def test_ties_are_reported():
    tied = GIVEN._replace(scores=np.float32([0.9, 0.9, 0.7, 0.6]))
    assert compare_kept(tied, 0.5, RIGHT, np.array([1, 2, 3])) == {TIES}


def test_only_a_peer_that_shifts_boxes_may_round_them():
    given = GIVEN._replace(class_ids=np.full(4, 79))
    assert compare_kept(given, 0.501, RIGHT, np.array([0, 3]), shift=600_000) == {SHIFTING}
    with pytest.raises(DisagreementError, match="the peer drops box 2"):
        compare_kept(given, 0.501, RIGHT, np.array([0, 3]))


def test_suppressing_across_classes_is_a_disagreement():
    given = GIVEN._replace(class_ids=np.arange(4))
    with pytest.raises(DisagreementError, match="boxcull drops box 1"):
        compare_kept(given, 0.5, RIGHT, np.arange(4))


@pytest.mark.parametrize(
    ("value", "at_most", "verdict"),
    [(0.5, False, "MISSED"), (3, False, "must met"), (0.5, True, "goal met"), (3, True, "MISSED")],
)
def test_verdicts(value, at_most, verdict):
    assert results.Figure(value, 2, 1 if at_most else 4, at_most).verdict == verdict


def test_runs_add_up_in_one_file(tmp_path):
    path, result = tmp_path / "results.json", race(RIGHT, RIGHT)
    for name in ("first", "second", "third"):
        results.save(path, name, result, {"seed": 0})
    results.forget(path, "second")
    assert results.load(path) == dict.fromkeys(["first", "third"], (result, {"seed": 0}))


def test_peak_memory_counts_what_a_kernel_allocates():
    allocate = numba.njit(lambda count: np.ones(count).sum(), nogil=True)
    allocate(1)
    assert traced(lambda: allocate(10**6))[1] >= 8 * 10**6
