"""Time, CPU and memory. Those of a process are read as Linux gives them."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any


def cpu_ms(pid: int) -> float:
    """User and system time of a process and its live children, which hold SQLite's connections."""
    children = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):  # the thread has just ended
            children += map(int, (thread / "children").read_text().split())
    # The clock's id is what clock_getcpuclockid gives.
    return sum(time.clock_gettime(~each << 3 | 2) for each in (pid, *children)) * 1000


def memory_mb(pid: int | str = "self", field: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def wall_ms(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - started) * 1000


def cpu_ms_each(pid: int, action: Callable[[], object], times: int) -> float:
    """The pauses let a process finish what it does after its answer is visible."""
    time.sleep(0.1)
    before = cpu_ms(pid)
    for _ in range(times):
        action()
    time.sleep(0.1)
    return (cpu_ms(pid) - before) / times


def peak_growth_mb(action: Callable[[], object]) -> float:
    """Call it through `apart`: a used process has freed memory to hide growth in."""
    Path("/proc/self/clear_refs").write_text("5")
    before = memory_mb()
    action()
    return memory_mb(field="VmHWM") - before


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def medians(times: int, measure: Callable[[], list[float]]) -> list[float]:
    """`measure` takes all the figures of a comparison in turn, so that they share any noise."""
    return [median(each) for each in zip(*(measure() for _ in range(times)), strict=True)]
