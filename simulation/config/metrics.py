"""The names of the metrics, which docs/model.md defines."""

from simulation.config import registry

METRICS = " ".join(registry.METRICS.values()).split()
LOWER_IS_BETTER = "lost waiting stockout_share mean_waiting mean_wait_days gini relaxed_share".split()


def changes_gains(key: str) -> bool:
    """Whether a dotted key changes the candidate table, so that `value` cannot be compared across it."""
    return key.partition(".")[0] in ("data", "recommender", "candidates", "exclude_history")
