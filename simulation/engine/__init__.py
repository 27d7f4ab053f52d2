"""One run: its state, the stock, a visit, and the SimPy loop. It names no policy and no choice model.

The names here are what policies and choice models build on. Each is imported on first use, so that their files can
be read for their settings before anything heavy is.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    **dict.fromkeys(("Chooser", "Process", "Ranker"), "parts"),
    **dict.fromkeys(("IN_PYTHON", "RANKED", "RELAXED"), "hooks"),
    **dict.fromkeys(("KEY", "SAME_KEY", "list_by_key"), "ordering"),
    **dict.fromkeys(("below", "uniform"), "draws"),
    "draw_index": "visits",
    "Shop": "shop",
    "State": "state",
}
__all__ = [
    "IN_PYTHON", "KEY", "RANKED", "RELAXED", "SAME_KEY", "Chooser", "Process", "Ranker", "Shop", "State", "below",
    "draw_index", "list_by_key", "uniform",
]  # fmt: skip

if TYPE_CHECKING:
    from simulation.engine.draws import below, uniform
    from simulation.engine.hooks import IN_PYTHON, RANKED, RELAXED
    from simulation.engine.ordering import KEY, SAME_KEY, list_by_key
    from simulation.engine.parts import Chooser, Process, Ranker
    from simulation.engine.shop import Shop
    from simulation.engine.state import State
    from simulation.engine.visits import draw_index


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    found = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found
