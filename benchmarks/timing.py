"""CPU and wall-clock timing that includes child processes."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_THREAD_LIMIT"] = "1"
OCR_PLUGINS_EXECUTABLE = Path(sys.executable).with_name("ocr-plugins")
ELEVEN_LANGUAGES = "eng+hin+kan+tam+tel+ben+guj+pan+ori+urd+mal"


class Timing(NamedTuple):
    cpu_seconds: float
    wall_seconds: float


def _read_clocks() -> Timing:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(time.process_time() + children.ru_utime + children.ru_stime, time.perf_counter())


def measure_time(function: Callable[[], object], repeat_count: int = 1) -> Timing:
    """Return the minimum CPU time and the minimum wall time of `repeat_count` calls of `function`."""
    durations = []
    for _ in range(repeat_count):
        start_times = _read_clocks()
        function()
        durations.append(
            [end - start for end, start in zip(_read_clocks(), start_times, strict=True)]
        )
    return Timing(*map(min, zip(*durations, strict=True)))


def run_command(*command: object, check: bool = True) -> str:
    """Run `command` and return its standard output. With `check`, a nonzero exit status raises."""
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=check
    ).stdout
