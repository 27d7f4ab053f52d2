"""Places to run tasks. Each takes the shared inputs once, and returns an ordinary future for each task."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Protocol
from uuid import uuid4

from simulation import __version__
from simulation.errors import InputError
from simulation.experiment.tasks import Failure, Record, Task, Worker

# In a worker process: the Worker for the latest shared inputs.
_workers: dict[str, Worker] = {}
_unpacking = threading.Lock()


class Pool(Protocol):
    """A future that raises has lost its worker, or the shared inputs. A run's own errors come back as a Failure."""

    width: int
    """How many tasks to keep in hand."""

    def submit(self, task: Task) -> Future[Record | Failure]: ...

    def close(self) -> None: ...


class ThisProcess:
    width = 1

    def __init__(self, shared: Sequence[Any]) -> None:
        self._worker = Worker(shared)

    def submit(self, task: Task) -> Future[Record | Failure]:
        future: Future[Record | Failure] = Future()
        future.set_result(self._worker.attempt(task))
        return future

    def close(self) -> None:
        pass


class LocalProcesses:
    """loky starts fresh interpreters, and needs no `if __name__ == "__main__"` in the user's script."""

    def __init__(self, shared: Sequence[Any], workers: int) -> None:
        from loky import ProcessPoolExecutor

        self.width = 3 * workers
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        self._executor = ProcessPoolExecutor(
            workers, timeout=300, initializer=_start_local, initargs=(shared,), env=one_thread
        )

    def submit(self, task: Task) -> Future[Record | Failure]:
        return self._executor.submit(_attempt, "local", task)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class Cluster:
    def __init__(self, shared: Sequence[Any], address: str) -> None:
        import cloudpickle

        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask. Install shelfsim with its dask extra.") from None
        try:
            self._client = Client(address, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: no Dask scheduler answers there ({error}).") from None
        try:
            self._client.wait_for_workers(1, timeout=600)
        except TimeoutError:
            self._client.close()
            raise InputError(f"--scheduler {address}: no worker joined in ten minutes. Start one.") from None
        self.width = 64 + 4 * sum(self._client.nthreads().values())
        self._token = uuid4().hex
        self._packed = self._client.scatter(cloudpickle.dumps(shared), broadcast=True, hash=False)
        self._executor = self._client.get_executor(pure=False)

    def submit(self, task: Task) -> Future[Record | Failure]:
        return self._executor.submit(_attempt_on_cluster, self._token, __version__, self._packed, task)

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


def _start_local(shared: Sequence[Any]) -> None:
    _workers["local"] = Worker(shared)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()


def _leave_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _attempt(token: str, task: Task) -> Record | Failure:
    result = _workers[token].attempt(task)
    return replace(result, error=None) if isinstance(result, Failure) else result  # An error may not pickle.


def _attempt_on_cluster(token: str, version: str, packed: bytes, task: Task) -> Record | Failure:
    if version != __version__:
        return Failure(f"A worker has shelfsim {__version__}, but this is {version}.", is_users=True)
    with _unpacking:
        if token not in _workers:
            for old in list(_workers)[:-1]:  # Two sweeps may share a cluster without unpacking at every turn.
                del _workers[old]
            _workers[token] = Worker(pickle.loads(packed))
    return _attempt(token, task)
