"""Compile kernels with numba, and keep the machine code between starts."""

import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import platformdirs


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` with a disk cache that also works where the install is read-only.

    numba notices edits to a kernel's own file only. Here the cache is named after the whole folder,
    so kernels in one folder may call each other.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(function, **{"error_model": "numpy", **options})
    if numba.config.DISABLE_JIT:
        return compiled
    # numba picks the folder when caching is switched on, so the setting is restored at once.
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(Path(inspect.getfile(function)).parent)
    try:
        compiled.enable_caching()
    except RuntimeError:
        pass  # No folder is writable: compile at every start.
    finally:
        numba.config.CACHE_DIR = usual
    return compiled


@cache
def _cache_folder(sources: Path) -> str:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources.glob("*.py"))))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("shelfsim") / "kernels"
    return str(Path(root, digest.hexdigest()[:16]))
