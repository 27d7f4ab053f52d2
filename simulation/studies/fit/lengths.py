"""How long loans last, counting those still open (Kaplan and Meier, 1958)."""

import numpy as np

from simulation.studies.fit.log import Log
from simulation.studies.fit.spells import Floats

QUANTILES = 2000


def loan_lengths(log: Log, until: float) -> Floats | None:
    """Equally likely lengths in days, from what was known at `until`. None if no loan had ended."""
    known = log.timed & (log.starts < until)
    starts, ends = log.starts[known], log.ends[known]
    ended = ends <= until
    if not ended.any():
        return None
    # Dates alone were spread within their days, which took a third of a day off each loan.
    lasted = np.round(np.minimum(ends, until) - starts + (0 if log.has_hours else 1 / 3), 8)
    finished, still_open = np.sort(lasted[ended]), np.sort(lasted[~ended])
    at_risk = np.arange(len(finished), 0, -1) + len(still_open) - np.searchsorted(still_open, finished)
    surviving = np.cumprod(1 - 1 / at_risk)
    levels = 1 - (np.arange(QUANTILES) + 0.5) / QUANTILES
    lengths = finished[np.minimum(np.searchsorted(-surviving, -levels), len(finished) - 1)]
    # Loans that outlast every finished one go on ending at the rate of the longer half.
    middle = np.median(finished)
    mean_rest = np.maximum(lasted - middle, 0).sum() / max((finished > middle).sum(), 1)
    beyond = levels < surviving[-1]
    lengths[beyond] = finished[-1] + min(mean_rest, until) * np.log(surviving[-1] / levels[beyond])
    return lengths
