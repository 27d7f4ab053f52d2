"""How good the lists were, and how they spread exposure."""

import numpy as np

from simulation.compiled import Ints
from simulation.engine.run import Run
from simulation.metrics import ratio


def lists(run: Run) -> dict[str, float]:
    tally, exposure, in_tail = run.state.tally, run.state.items["exposure"].copy(), run.scenario.market.in_tail
    return {
        "ndcg": ratio(tally.ndcg, tally.rated),
        "tail_share": np.nan if in_tail is None else ratio(exposure[in_tail].sum(), exposure.sum()),
        "coverage": np.count_nonzero(exposure) / len(exposure),
        "gini": gini(exposure),
        "relaxed_share": ratio(tally.relaxed, tally.visits),
    }


def gini(counts: Ints) -> float:
    weights = 2.0 * np.arange(len(counts)) - len(counts) + 1
    return ratio((weights * np.sort(counts)).sum(), len(counts) * float(counts.sum()))
