"""A policy's slow job, done in a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import simpy

RETRY_SECONDS = 60
log = logging.getLogger("simulation.service")


class Job:
    """`event` is for whoever waits for it. If it fails, it is logged and tried again later."""

    def __init__(self, work: Callable[[], Any], event: simpy.Event) -> None:
        self._work, self.event = work, event
        self.results: list[Any] = []
        """Empty until it is done."""
        self._start()

    def is_done(self) -> bool:
        if self._thread.is_alive():
            return False
        if self.results:
            return True
        if time.monotonic() >= self._retry_at:  # Or the process was forked, which leaves threads behind.
            self._start()
        return False

    def join(self) -> bool:
        """Wait for it, and say whether it has not failed."""
        self._thread.join()
        return not self._retry_at

    def _start(self) -> None:
        self._retry_at = 0.0
        self._thread = threading.Thread(target=self._run, name="shelfsim planner")
        self._thread.start()

    def _run(self) -> None:
        try:
            self.results.append(self._work())
        except Exception:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            log.exception("Planning failed, so the last plan stands. It is tried again in %d seconds.", RETRY_SECONDS)
