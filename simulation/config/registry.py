"""The built-in policies, choice models and metrics. Each is named here by its import path, and nowhere else."""

from importlib import import_module
from typing import Any

POLICIES = {
    "none": "policies.unchanged:Unchanged",
    "constrained": "policies.constrained.policy:Constrained",
    "myopic": "policies.myopic:Myopic",
    "balance": "policies.balance:Balance",
    "dual": "policies.dual:Dual",
    "relative": "policies.relative:Relative",
    "xquad": "policies.xquad:Xquad",
    "priced": "policies.priced.policy:Priced",
    "shuffle": "policies.shuffle:Shuffle",
    "no_lists": "policies.no_lists:NoLists",
    "agent": "policies.agent.policy:Agent",
}
OWN_POLICY = "policies.own:OwnPolicy"

CHOICE_MODELS = {
    "accumulate": "choice.accumulate:Accumulate",
    "sample": "choice.sample:Sample",
    "logit": "choice.logit:Logit",
    "cascade": "choice.cascade:Cascade",
}
OWN_CHOICE_MODEL = "choice.own:OwnChoice"

# Each function of a run, with the columns that it may give, in their order.
METRICS = {
    "metrics.demand:demand": (
        "visits demands served lost waiting fill_rate served_share demand_ratio substitutes orders order_fill_rate"
    ),
    "metrics.earnings:earnings": "served_per_day value revenue revenue_per_month margin margin_per_month",
    "metrics.stock_money:stock_money": "lost_sales lost_sales_per_month stock_value",
    "metrics.shelves:shelves": "first_choice_available stockout_share mean_waiting mean_wait_days",
    "metrics.lists:lists": "ndcg tail_share coverage gini relaxed_share",
    "metrics.feedback:feedback": "concentration likeness",
    "metrics.direct:direct": (
        "direct_demands direct_served direct_fill_rate recommended_demands recommended_served recommended_fill_rate"
    ),
}


def built_in(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(import_module(f"simulation.{module}"), name)
