"""The item table alone, for studies that need titles and costs but no recommender."""

import numpy as np
from numpy.typing import NDArray

from simulation.config import Config
from simulation.data.dataset import Dataset
from simulation.data.loading import _with_items


def read_catalogue(config: Config, items: NDArray[np.object_]) -> Dataset:
    bare = Dataset(items[:0], items, None)
    return bare if config.data.items is None else _with_items(bare, config.data.items, config.data, must_join=True)
