"""Page timeouts and cancellation of abandoned threads."""

import threading
import time

import pytest
from rendering import ENGLISH, render_page

from ocr_plugins import PageTimeoutError, Reader, hookimpl
from ocr_plugins.execution.threads import parallel_map
from ocr_plugins.execution.timeouts import TimeLimit, check_timeout, has_abandoned_threads


def test_timeout_is_raised_while_stage_is_blocked():
    released, finished = threading.Event(), threading.Event()

    class BlockingPlugin:
        @hookimpl
        def preprocess(self):
            released.wait(60)
            finished.set()

    with pytest.raises(PageTimeoutError):
        Reader(plugins=[BlockingPlugin()], timeout=0.2).read(render_page(ENGLISH[0]))
    assert not finished.is_set()
    released.set()
    assert not has_abandoned_threads(60)


def test_abandoned_thread_stops_at_next_item():
    released, finished_items = threading.Event(), []

    def process_item(item):
        released.wait(60)
        finished_items.append(item)

    with pytest.raises(PageTimeoutError):
        TimeLimit(0.2).run(lambda: parallel_map(process_item, range(9), jobs=1))
    released.set()
    assert not has_abandoned_threads(60)
    assert len(finished_items) <= 1


def test_timeout_excludes_time_between_route_and_read(monkeypatch):
    page, clock = next(Reader(timeout=60).route(render_page(ENGLISH[0]))), time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 3600)
    assert page.read().text == ENGLISH[0]


@pytest.mark.parametrize("inner_timeout", [0, 60])
def test_pool_threads_stop_within_an_item_after_a_timeout(inner_timeout):
    released, started_items, finished_items = threading.Event(), [], []

    def process_item(item):
        started_items.append(item)
        released.wait(60)
        check_timeout()
        finished_items.append(item)

    def process_items():
        return TimeLimit(inner_timeout).run(lambda: parallel_map(process_item, range(8), jobs=2))

    with pytest.raises(PageTimeoutError):
        TimeLimit(0.5).run(process_items)
    released.set()
    assert not has_abandoned_threads(60)
    assert (sorted(started_items), finished_items) == ([0, 1], [])
