"""Published results, reproduced through the public interface alone."""

from bisect import bisect
from itertools import permutations

import numpy as np
import pandas as pd

import simulation
from benchmarks.timing import row

BALANCING = {"name": "balance", "strength": 1}
# Days that outlast any season, for policies that do not look ahead.
FOR_EVER = 1000
# How often each test season is run: for the published columns, and for the figures that are set against their agent's.
RUNS, MANY_RUNS = 4, 25


def coupons():
    """Tanaka et al. (arXiv 2603.18702): three users come in any order, and each takes the one coupon shown."""
    values = pd.DataFrame([[80, 250, 200], [100, 280, 120], [60, 100, 70]], list("xyz"), list("abc")).stack()
    config = {
        "days": 3,
        "data": {"scores": values.rename_axis(["user", "item"]).reset_index(name="score")},
        "list_length": 1,
        "choice": {"model": "sample", "rate": 1, "sensitivity": 0},
        "stock": {"copies": 1},
    }

    def earned(policy, order):
        arrivals = {"file": pd.DataFrame({"time": range(3), "user": order})}
        sim = simulation.Simulation(config | {"arrivals": arrivals, "policies": {"policy": policy}})
        sim.run()
        return sum(values[event.user, event.item] for event in sim.events().itertuples())

    row("Tanaka et al.", "published", "here")
    for name, policy, published in (("greedy", "myopic", 420), ("best", {"name": "relative", "strength": 1}, 540)):
        row(name, published, f"{np.mean([earned(policy, order) for order in permutations('xyz')]):g}")


class Informed:
    """A policy that plans for the customers of another config, and is told what the real ones do."""

    def __init__(self, saved_service, days):
        # A season that outlasts the plan stays on its last moment, where a copy is worth nothing later.
        self._service, self._last_day = simulation.Service.load(saved_service), days - 1e-6

    def rank(self, candidates, stock):
        return self._service.rank(candidates.user, min(candidates.time, self._last_day))

    def observe(self, event):
        self._service.record(event.kind, event.item, event.user, min(event.time, self._last_day))


class PreferenceLists:
    """A customer draws one of their type's lists, and takes its first product that is shown."""

    def __init__(self, by_type):
        self._by_type = by_type

    def choose(self, shown, stock):
        shares, lists = self._by_type[shown.user]
        wanted, on_show = lists[bisect(shares, shown.random.random() * shares[-1])].split(), set(shown)
        return next((item for item in wanted if item in on_show), None)


class Assortment:
    """The instance of Li, Wang, Wang, Tang and Chen, "Deep Reinforcement Learning for Online Assortment Customization".

    Customers follow preference lists, and policies know only a logit that was fitted to them. A period is a day.
    """

    def __init__(self, folder, scratch):
        self._saved = scratch / "service"
        self._items, self._logit = pd.read_csv(folder / "items.csv"), pd.read_csv(folder / "logit.csv")
        arrivals, lists = pd.read_csv(folder / "arrivals.csv"), pd.read_csv(folder / "preferences.csv").fillna("")
        self._training, test = arrivals.query("part == 'train'"), arrivals.query("part == 'test'")
        self.training_lengths = self._training.groupby("season").size()
        self._seasons = [season[["time", "user"]] for _, season in test.groupby("season")]
        self._by_type = {
            user: (own["share"].cumsum().tolist(), own["preferences"].tolist()) for user, own in lists.groupby("user")
        }

    def lent(self, lengths):
        """A stock section. `lengths` gives an item's equally likely loans, from its `loan_periods`."""
        rows = [(each.item, days) for each in self._items.itertuples() for days in lengths(each.loan_periods)]
        return {"copies": 10, "loan_days": {"file": pd.DataFrame(rows, columns=["item", "days"])}}

    def revenue(self, policy, stock, runs, expected_days):
        """The mean over the test seasons and its 95% interval, for a policy that expects seasons of this length."""
        shop = {
            "data": {
                "scores": self._logit.rename(columns={"weight": "score"}),
                "items": self._items[["item", "price"]],
            },
            "exclude_history": False,
            "list_length": 4,
            "warmup_days": 0,
            "stock": stock,
            "choice": {"repeat": True},
        }
        beliefs = {
            "days": expected_days,
            # Each type of customer has the share of the visits that it has of this history's rows.
            "data.history": self._training[["user"]].assign(item="p0"),
            "arrivals": {"per_day": 1, "users": "activity"},
            "choice.model": "logit",
            "choice.positions": "flat",
            "choice.appetite": {"file": self._logit.rename(columns={"weight": "appetite"})},
            "policies": {"policy": policy},
        }
        simulation.Service(shop, overrides=beliefs, background=False).save(self._saved)
        truth = {
            "replications": runs,
            "choice.model": PreferenceLists,
            "choice.options": {"by_type": self._by_type},
            "policies": {
                "policy": {"name": Informed, "options": {"saved_service": self._saved, "days": expected_days}}
            },
        }
        revenues = [
            simulation.run(
                shop, overrides=truth | {"seed": seed, "days": len(season), "arrivals": {"file": season}}
            ).runs["revenue"]
            for seed, season in enumerate(self._seasons)
        ]
        error = np.sqrt(np.var(revenues, axis=1, ddof=1).mean() / np.size(revenues))
        return f"{np.mean(revenues):.2f} ± {1.96 * error:.2f}"


def assortments(instance):
    usual, short = round(instance.training_lengths.mean()), round(instance.training_lengths.quantile(0.25))
    cases = {
        "10 units each": ({"copies": 10}, 179.54, 181.45),
        "9 units": ({"copies": 9}, "≈170", "≈173"),
        "12 units": ({"copies": 12}, "≈196", "≈194.5"),
        "lent for 20 to 30 periods": (instance.lent(lambda _: range(20, 31)), "≈263", "≈268"),
        "lent for each product's period ± 2": (instance.lent(lambda days: range(days - 2, days + 3)), "≈244", "≈248"),
    }
    row("Li et al.", "myopic, published", "here", "balancing, published", "here")
    for name, (stock, myopic, balancing) in cases.items():
        here = [instance.revenue(policy, stock, RUNS, FOR_EVER) for policy in ("myopic", BALANCING)]
        row(name, str(myopic), here[0], str(balancing), here[1])
    row("10 units each", "revenue")
    row("their trained agent", "188.86")
    for name, days in (("the mean", usual), ("the lower quartile", short)):
        expects = f"`priced`, planning for {name} of the training seasons' lengths, {days}"
        row(expects, instance.revenue("priced", {"copies": 10}, MANY_RUNS, days))


def main(inputs):
    coupons()
    if inputs.data and (inputs.data / "assortment").exists():
        assortments(Assortment(inputs.data / "assortment", inputs.scratch))
    else:
        print("(assortment/ is not in --data, so Li et al.'s results are left out.)")
