"""Does retraining make users alike, as Chaney, Stewart and Engelhardt (RecSys 2018) found? And with scarce stock?"""

import numpy as np
import pandas as pd
from scipy import stats

import simulation
from benchmarks.timing import row
from simulation.metrics.feedback import likeness

WORLDS, USERS, TOPICS = 5, 100, 20
START_DAYS, DAYS, NEW_A_DAY, RANK_POWER = 10, 90, 10, -0.8
NEVER, LAST_TAKES = 999, 10
# Copies of each item, and whether empty shelves are hidden. Loans last a week.
STOCKS = {"ample": (1000, False), "scarce": (2, False), "scarce, hidden": (2, True)}


def best_by_rank(appetites: np.ndarray) -> int:
    return int(np.argmax(appetites * np.arange(1, len(appetites) + 1) ** RANK_POWER))


def choose(shown, stock):
    """Each visit asks for exactly one item."""
    return shown[best_by_rank(shown.appetites)]


def after_the_paper(seed: int, copies: int) -> dict:
    """Everyone comes once a day, and every other place of a list goes to the new items."""
    rng, count, old = np.random.default_rng(seed), (START_DAYS + DAYS) * NEW_A_DAY, START_DAYS * NEW_A_DAY
    tastes = rng.dirichlet(10 * rng.dirichlet(np.ones(TOPICS)), USERS)
    traits = rng.dirichlet(0.1 * rng.dirichlet(np.full(TOPICS, 100)), count)
    utility = tastes @ traits.T
    users, items = np.array([f"u{n}" for n in range(USERS)]), np.array([f"i{n}" for n in range(count)])
    history = []
    for user in range(USERS):  # The first days' lists are in random order.
        unseen = np.ones(old, bool)
        for day in range(START_DAYS):
            shown = rng.permutation(np.flatnonzero(unseen[: (day + 1) * NEW_A_DAY]))
            taken = shown[best_by_rank(utility[user, shown])]
            unseen[taken] = False
            history.append((users[user], items[taken]))
    visits = {"time": np.arange(DAYS).repeat(USERS) + rng.random(DAYS * USERS), "user": np.tile(users, DAYS)}
    appetites = {"user": users.repeat(count), "item": np.tile(items, USERS), "appetite": utility.ravel()}
    return {
        "data": {"log": pd.DataFrame(history, columns=["user", "item"])},
        "list_length": 2 * NEW_A_DAY,
        "arrivals": {"file": pd.DataFrame(visits)},
        "choice": {"model": choose, "appetite": pd.DataFrame(appetites)},
        "stock": {
            "copies": {"file": pd.DataFrame({"item": items, "copies": copies})},
            "releases": {str(item): at // NEW_A_DAY for at, item in enumerate(items[old:])},
        },
    }


def generated(seed: int, copies: int) -> dict:
    """The usual customers in a generated catalogue, with no new items."""
    return {
        "data": {"synthetic": {"users": 300, "items": 500, "ratings_per_user": 20}},
        "arrivals": {"per_day": 300},
        "choice": {"model": "sample"},
        "stock": {"copies": copies},
    }


def measure(config: dict, seed: int, recommender: dict, hide: bool) -> tuple[float, float, float]:
    """Takes a user, likeness, and the likeness of each user's last takes, which does not grow with their number."""
    policies = {"none": {"hide_out_of_stock": hide}}
    keys = {"seed": seed, "days": DAYS, "warmup_days": 0, "stock.loan_days": 7, "policies": policies}
    sim = simulation.Simulation(config, overrides=keys | {"recommender": recommender})
    sim.run()
    served = sim.events().query("kind == 'served'")
    last = served.groupby("user").tail(LAST_TAKES)
    lately = likeness(pd.factorize(last["user"])[0], pd.factorize(last["item"])[0])
    return len(served) / len(sim.scenario.market.users), sim.metrics()["likeness"], lately


def compare(make, recommenders: list[dict], every: int) -> None:
    row("Recommender", "Stock", "Takes a user", "Likeness", "Difference", "Of the last ten", "Difference")
    for recommender in recommenders:
        for name, (copies, hide) in STOCKS.items():
            once, again = np.zeros((2, WORLDS, 3))
            for seed in range(WORLDS):
                config = make(seed, copies)
                for table, days in ((once, NEVER), (again, every)):
                    table[seed] = measure(config, seed, recommender | {"retrain_days": days}, hide)
            before, after = once.mean(axis=0), again.mean(axis=0)
            margins = stats.t.ppf(0.975, WORLDS - 1) * stats.sem(again - once)
            cells = [f"{before[0]:.0f} → {after[0]:.0f}"]
            for at in (1, 2):
                cells += [f"{before[at]:.3f} → {after[at]:.3f}", f"{after[at] - before[at]:+.3f} ± {margins[at]:.3f}"]
            row(f"`{recommender['name']}`", name, *cells)


def main(inputs) -> None:
    small = {"name": "als", "factors": TOPICS, "regularisation": 1}
    compare(after_the_paper, [each | {"new_slots": NEW_A_DAY} for each in (small, {"name": "popular"})], every=1)
    print()
    compare(generated, [{"name": name} for name in ("svd", "als", "popular")], every=7)
