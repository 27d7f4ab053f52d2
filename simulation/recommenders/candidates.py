"""Each user's best-scored items."""

import numpy as np

from simulation.data.dataset import Candidates, History
from simulation.recommenders.blocks import Block, best_of_rows
from simulation.recommenders.models import Model


def candidates_from(model: Model, history: History, items: int, most: int, exclude_history: bool) -> Candidates:
    offsets = history.offsets

    def block(start: int, stop: int) -> Block:
        scores = model(start, stop)
        if exclude_history:
            rows = np.repeat(np.arange(stop - start), np.diff(offsets[start : stop + 1]))
            scores[rows, history.items[offsets[start] : offsets[stop]]] = -np.inf
        return scores

    starts, chosen, scores = best_of_rows(block, len(offsets) - 1, items, most)
    return Candidates.from_scores(starts, chosen, scores.astype(np.float64))
