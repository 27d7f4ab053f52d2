"""The names of the metrics, which docs/model.md defines."""

METRICS = (
    "visits demands served lost waiting fill_rate served_share first_choice_available stockout_share mean_waiting "
    "mean_wait_days ndcg value tail_share coverage gini relaxed_share"
).split()
DIRECT_METRICS = (
    "direct_demands direct_served direct_fill_rate recommended_demands recommended_served recommended_fill_rate"
).split()
LOWER_IS_BETTER = "lost waiting stockout_share mean_waiting mean_wait_days gini relaxed_share".split()


def changes_gains(key: str) -> bool:
    """Whether a dotted key changes the candidate table, so that `value` cannot be compared across it."""
    return key.partition(".")[0] in ("data", "recommender", "candidates", "exclude_history")
