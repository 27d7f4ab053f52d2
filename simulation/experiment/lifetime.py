"""Start and end worker processes with their parent, whenever Ctrl-C or a kill comes."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker

import psutil


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Put off Ctrl-C until the block ends. Processes started in it never hear it, even while they import.

    A pool that is interrupted while it starts a worker forgets that worker, and Python waits for it at exit for ever.
    """
    pressed = []
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread() and callable(signal.getsignal(signal.SIGINT)):
            handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
            restore.callback(signal.signal, signal.SIGINT, handler)
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # Left to start with the first worker, it would clear the mask.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    if pressed:
        signal.raise_signal(signal.SIGINT)


def follow_parent(parent: int, folder: str) -> None:
    """In a worker: leave Ctrl-C to the parent. If that is killed, remove its temporary folder and exit."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after, args=(parent, folder), daemon=True).start()


def _exit_after(parent: int, folder: str) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
