"""A file for each group of metrics: a function from a run to its columns. docs/model.md defines them."""

from math import nan


def ratio(above: float, below: float) -> float:
    return float(above / below) if below else nan
