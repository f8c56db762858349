import itertools
import threading

import pytest

from onlinew2v.engine.training.reading_ahead import read_ahead


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_error_comes_after_the_items_before_it(error):
    def failing():
        yield from range(10)
        raise error

    taken = []
    with pytest.raises(error):
        taken.extend(read_ahead(failing()))
    assert taken == list(range(10))


def test_it_keeps_only_a_few_items_ahead_and_stops_when_closed():
    numbers, threads = itertools.count(), threading.active_count()
    ahead = read_ahead(numbers)
    assert list(itertools.islice(ahead, 50)) == list(range(50))
    ahead.close()
    assert threading.active_count() <= threads
    assert next(numbers) <= 53
