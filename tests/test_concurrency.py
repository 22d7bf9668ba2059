import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from boxcull.concurrency import in_order, in_threads


def test_answers_keep_their_order_when_a_later_item_ends_first():
    second_ended = threading.Event()

    def work(number):
        if number == 0:
            assert second_ended.wait(10)
        second_ended.set()
        return -number

    assert list(in_threads(work, range(20), 2)) == [-number for number in range(20)]


def test_only_a_window_of_an_endless_source_is_taken():
    source = itertools.count()
    with ThreadPoolExecutor(2) as executor:
        answers = in_order(executor, str, source, lambda: 4)
        assert list(itertools.islice(answers, 10)) == list("0123456789")
        answers.close()
    assert next(source) <= 13


@pytest.mark.parametrize("in_source", [True, False])
def test_a_failure_comes_after_the_answers_before_it(in_source):
    numbers = ["1", "2", "three", "4"]
    answers = in_threads(int, map(int, numbers) if in_source else numbers, 3)
    assert [next(answers), next(answers)] == [1, 2]
    with pytest.raises(ValueError, match="three"):
        next(answers)


def test_closing_leaves_no_thread():
    before = set(threading.enumerate())
    answers = in_threads(str, itertools.count(), 3)
    next(answers)
    answers.close()
    assert set(threading.enumerate()) <= before
