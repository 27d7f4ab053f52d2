"""Independent random streams, each derived from the root seed by name."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, replication: int = 0) -> np.random.Generator:
    """The generator for one purpose. It does not depend on what else is drawn, or in which order."""
    key = (zlib.crc32(purpose.encode()), replication)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
