"""Progress reporting for long jobs."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO, TypeAlias, TypeVar

T = TypeVar("T")

Callback: TypeAlias = Callable[[str, float], object]
Progress: TypeAlias = bool | Callback | None
"""`None` shows a bar in a terminal or notebook, a bool decides, and a function gets each stage and fraction."""

_BAR_DELAY_SECONDS = 0.5
_POLL_SECONDS = 0.1
_BAR_WIDTH = 24
_LINE_WIDTH = 72


@contextmanager
def report_progress(progress: Progress) -> Iterator[Callback | None]:
    """Yield the function that a job reports to, and clear its line afterwards."""
    if callable(progress):
        yield progress
        return
    in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    # A notebook shows standard error in red.
    stream = sys.stdout if in_notebook else sys.stderr
    if progress is False or stream is None or not (progress or in_notebook or stream.isatty()):
        yield None
        return
    bar = _ProgressBar(stream)
    try:
        yield bar.draw
    finally:
        bar.clear()


def run_in_thread(stage: str, work: Callable[[], T]) -> T:
    """Run another library's long call on a thread, so that this one can show the time and handle Ctrl-C."""
    import threading
    from concurrent.futures import Future, wait

    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, unlike an executor's thread, does not block the exit after an interrupt.
    threading.Thread(target=run, daemon=True).start()
    with report_progress(None) as report:
        while not wait([future], _POLL_SECONDS).done:
            if report:
                report(stage, 0)
    return future.result()


class _ProgressBar:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._started = time.monotonic()
        self._line = ""

    def draw(self, stage: str, fraction: float) -> None:
        seconds = time.monotonic() - self._started
        line = f"[{'#' * round(fraction * _BAR_WIDTH):.<{_BAR_WIDTH}}] {fraction:4.0%} {seconds:3.0f}s  {stage}"
        if seconds >= _BAR_DELAY_SECONDS and line != self._line:
            self._line = line
            print(f"\r{line:<{_LINE_WIDTH}}", end="", file=self._stream, flush=True)

    def clear(self) -> None:
        if self._line:
            print(f"\r{'':<{_LINE_WIDTH}}\r", end="", file=self._stream, flush=True)
