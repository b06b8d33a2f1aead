"""Log records of worker processes reach the parent's handlers, at the parent's level."""

import logging
import os
from functools import partial

import pytest
from distributed import LocalCluster
from PIL import Image
from rendering import run_command

from ocr_plugins import OcrError
from ocr_plugins.execution.cluster import ClusterExecutor
from ocr_plugins.execution.process_pool import ProcessPool

LOGGER_NAME = "ocr_plugins.test"
# Workers cannot import this module, so tasks are source code.
LOG_SOURCE = f"""
import logging, os, threading
from ocr_plugins.execution.threads import parallel_map
from ocr_plugins.execution.timeouts import TimeLimit
log = logging.getLogger({LOGGER_NAME!r})
TimeLimit(60).run(lambda: parallel_map(lambda index: log.debug("item %d", index), range(4), jobs=2))
log.warning("unpicklable %.1s", threading.Lock())
"""
WARNING_MESSAGES = ["unpicklable <"]
ALL_MESSAGES = ["item 0", "item 1", "item 2", "item 3", *WARNING_MESSAGES]


@pytest.fixture(scope="module", params=["pool", "dask processes", "dask threads"])
def executor(request):
    if request.param == "pool":
        with ProcessPool(1, timeout=0) as pool:
            yield pool
        return
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            processes=request.param == "dask processes",
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        ClusterExecutor(cluster.scheduler_address) as cluster_executor,
    ):
        yield cluster_executor


def get_messages(caplog):
    return sorted(record.getMessage() for record in caplog.records if record.name == LOGGER_NAME)


def test_records_follow_the_level_of_the_parent(executor, caplog):
    for level, expected in (
        (logging.WARNING, WARNING_MESSAGES),
        (logging.DEBUG, ALL_MESSAGES),
        (logging.ERROR, []),
    ):
        caplog.clear()
        caplog.set_level(level, "ocr_plugins")
        caplog.handler.setLevel(logging.NOTSET)
        executor.submit(partial(exec, LOG_SOURCE), {}).result()
        assert get_messages(caplog) == expected


def test_concurrent_failing_tasks_each_deliver_their_records_once(executor, caplog):
    source = f"import time; time.sleep(0.2)\n{LOG_SOURCE}\ntime.sleep(0.2); raise KeyError"
    futures = [executor.submit(partial(exec, source), {}) for _ in range(2)]
    assert [type(future.exception()) for future in futures] == [KeyError] * 2
    assert get_messages(caplog) == WARNING_MESSAGES * 2


def test_records_before_a_crash_are_delivered(caplog):
    with ProcessPool(1, timeout=0) as pool, pytest.raises(OcrError, match="status 7"):
        pool.submit(partial(exec, f"{LOG_SOURCE}\nos._exit(7)"), {}).result()
    assert get_messages(caplog) == WARNING_MESSAGES
    assert caplog.records[-1].process != os.getpid()


def test_the_debug_option_shows_the_records_of_workers(tmp_path):
    blank = Image.new("L", (40, 40), 255)
    blank.save(tmp_path / "two.tif", save_all=True, append_images=[blank])
    process = run_command("read", tmp_path / "two.tif", "--jobs", 1, "--debug")
    assert process.returncode == 0
    assert process.stderr.count("ocr-plugins: processing page 2 of") == 1
