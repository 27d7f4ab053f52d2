"""The names of the metrics, which docs/model.md defines."""

from simulation.config import registry

METRICS = " ".join(registry.METRICS.values()).split()
LOWER_IS_BETTER = (
    "lost waiting stockout_share mean_waiting mean_wait_days gini relaxed_share lost_sales lost_sales_per_month "
    "stock_value concentration likeness"
).split()
SHARES = [name for name in METRICS if name.endswith(("_share", "_rate", "_available", "coverage", "gini"))]
# The metric that policies are compared by, for each objective.
OBJECTIVES = {
    "served": "served_per_day",
    "value": "value",
    "revenue": "revenue_per_month",
    "margin": "margin_per_month",
}


def changes_gains(key: str) -> bool:
    """Whether a dotted key changes the candidate table, so that `value` cannot be compared across it."""
    return key.partition(".")[0] in ("data", "recommender", "candidates", "exclude_history")
