"""What the tables named outside `data` hold."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from simulation.scenario.appetites import Pairs

Ids = NDArray[np.object_]


@dataclass
class Files:
    """Users and items are numbered as in the data set, and then as in `new_users` and `new_items`."""

    new_users: Ids = field(default_factory=lambda: np.empty(0, object))
    new_items: Ids = field(default_factory=lambda: np.empty(0, object))
    copies: tuple[NDArray[np.int32], NDArray[np.float64]] | None = None
    direct: tuple[NDArray[np.int32], NDArray[np.float64]] | None = None
    levels: tuple[NDArray[np.int32], NDArray[np.float64]] | None = None
    on_order: tuple[NDArray[np.int32], NDArray[np.float64]] | None = None
    on_loan: tuple[NDArray[np.int32], NDArray[np.float64]] | None = None
    """Each is a column of items and one of values."""
    order_sizes: tuple[NDArray[np.int32], NDArray[np.int64]] | None = None
    """Items, or -1, and quantities: from `stock.order_size.file`, or else from the log."""
    visits: tuple[NDArray[np.int64], NDArray[np.int32]] | None = None
    """Ticks and users, in order."""
    loan_days: NDArray[np.float64] | None = None
    loan_items: NDArray[np.int32] | None = None
    """The item of each of `loan_days`, or -1 where it is blank or unknown. None without such a column."""
    branches: dict[str, Ids] = field(default_factory=dict)
    """The branch of each row of `copies`, `direct` and `on_loan`, for those that have such a column."""
    unsteadiness: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """The `uncertainty` and the `peakedness` of each row of `direct`, where it has them."""
    appetites: Pairs | None = None
    notes: list[str] = field(default_factory=list)
