import itertools
import time

import pytest

from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError


def test_a_streaming_task_waits_for_its_reader_and_stops_when_the_reader_leaves():
    made = itertools.count()
    with LocalEngine() as engine:
        items = engine.spread([None]).flat_map(lambda _: made).stream()
        assert list(itertools.islice(items, 100)) == list(range(100))
        time.sleep(0.2)
    assert next(made) < 150


def test_items_come_in_order_and_then_the_failure():
    def count_up(stop):
        yield from range(stop)
        if stop == 50:
            raise SeamlineError("fifty")

    seen = []
    with LocalEngine() as engine, pytest.raises(SeamlineError, match="fifty"):
        seen.extend(engine.spread([40, 50, 60]).flat_map(count_up).stream())
    assert seen == [*range(40), *range(50)]
