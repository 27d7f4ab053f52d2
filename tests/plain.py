"""A slow, plain simulator of replayed visits and fixed loans, written from docs/model.md."""

import math
from collections import defaultdict

import numpy as np

from simulation import rerank


class Plain:
    def __init__(self, config, policy):
        self.config, self.policy = config, policy
        scores, history = config["data"]["scores"], config["data"]["history"]
        low, high = scores["score"].min(), scores["score"].max()
        self.gains = {
            user: {
                item: (score - low) / (high - low)
                for _, item, score in rows.sort_values("score", ascending=False).values
            }
            for user, rows in scores.groupby("user")
        }
        self.copies = dict(config["stock"]["copies"]["file"].values)
        self.shelf, self.p, self.price = dict(self.copies), defaultdict(float), defaultdict(float)
        self.queues, self.given, self.dues, self.events = defaultdict(list), set(), [], []
        self.history, self.now = history, 0.0
        self.exposure, self.ndcgs, self.firsts, self.demands = dict.fromkeys(self.copies, 0), [], [], []
        self.empty_days = self.waiting_days = self.drawn = self.gain_drawn = self.own_drawn = 0.0
        counts = (
            history["item"]
            .value_counts()
            .reindex(sorted(self.copies), fill_value=0)
            .sort_values(ascending=False, kind="stable")
        )
        self.tail = (counts.cumsum() - counts >= 0.8 * counts.sum()).to_dict()
        ratings = history.groupby("item")["rating"]
        known = (1 / (ratings.mean() * (ratings.var(ddof=0) + 1) ** 2))[ratings.count() >= 5]
        self.mainstream = known.reindex(self.copies.keys(), fill_value=known.mean())

    def run(self):
        for turn, (time, user) in enumerate(self.config["arrivals"]["file"].values):
            self.dues.append((time, 2, turn, self.visit, user))
        while self.dues and min(self.dues)[0] < self.config["days"]:
            due = min(self.dues)
            self.dues.remove(due)
            self.pass_to(due[0])
            due[3](due[4])
        self.pass_to(self.config["days"])
        return self

    def pass_to(self, time):
        measured = max(time - max(self.now, self.config["warmup_days"]), 0)
        self.empty_days += measured * sum(count == 0 for count in self.shelf.values())
        self.waiting_days += measured * sum(map(len, self.queues.values()))
        for item in self.price:
            loan = self.config["stock"]["loan_days"]
            if loan:
                supply = self.copies[item] / loan * (time - self.now)
            else:
                end = self.config["days"]
                supply = self.shelf[item] * math.log((end - self.now) / max(end - time, 1e-9))
            self.price[item] = max(self.price[item] - self.policy.get("step", 0) * 0.8 * supply, 0)
        self.now = time

    def log(self, kind, item, user):
        self.events.append((self.now, kind, item, user, self.shelf[item]))

    def visit(self, user):
        length, choice, gains = self.config["list_length"], self.config["choice"], self.gains[user]
        own = [item for item in gains if choice["repeat"] or (user, item) not in self.given]
        hides = self.policy.get("hide_out_of_stock") or self.policy["name"] in ("myopic", "balance", "dual", "relative")
        shown = self.ranked(user, [item for item in own if self.shelf[item] or not hides])[:length]
        discounts = [1 / math.log2(position + 2) for position in range(length)]

        def step(discount, item):
            return choice["rate"] * discount / sum(discounts) * self.appetite(user, item)

        if self.now >= self.config["warmup_days"]:
            self.firsts.append(bool(own) and self.shelf[own[0]] > 0)
            actual, ideal = (
                sum(d * gains[item] for d, item in zip(discounts, each, strict=False)) for each in (shown, own)
            )
            self.ndcgs += [actual / ideal] if ideal else []
            for item in shown:
                self.exposure[item] += 1
            self.own_drawn += sum(map(step, discounts, own))
            self.drawn += sum(map(step, discounts, shown))
            self.gain_drawn += sum(step(d, item) * gains[item] for d, item in zip(discounts, shown, strict=False))
        for discount, item in zip(discounts, shown, strict=False):
            self.p[item] += step(discount, item)
            if self.p[item] > 1:
                self.p[item] -= 1
                self.demand({"time": self.now, "user": user, "item": item, "fate": "waiting"})

    def appetite(self, user, item):
        gains = self.gains[user]
        return math.exp(-self.config["choice"]["sensitivity"] * (max(gains.values()) - gains[item]))

    def ranked(self, user, items):
        policy, gains = self.policy, self.gains[user]
        had = self.history[self.history["user"] == user]
        if policy["name"] == "constrained" and items:
            spoken_for = [1 - (self.shelf[i] - len(self.queues[i]) - self.p[i]) / max(self.copies[i], 1) for i in items]
            pressure = {"probability": [self.p[i] for i in items], "stock": spoken_for, "none": None}
            options = {
                "c": policy.get("c", 0.5),
                "alpha": policy.get("alpha", 0.5),
                "relevant": self.config["relevant"]["top"],
            }
            if "beta" in policy:
                liked = had[had["rating"] >= 4] if (had["rating"] >= 4).any() else had
                options |= {
                    "mainstream": self.mainstream[items],
                    "budget": policy["beta"] * self.mainstream[liked["item"]].mean(),
                }
            ranking = rerank([gains[i] for i in items], pressure[policy.get("pressure", "probability")], **options)
            return [items[place] for place in ranking.order]
        if policy["name"] == "xquad":
            listed, weight = [], policy["weight"]

            def key(item):
                share = np.mean([self.tail[other] == self.tail[item] for other in listed]) if listed else 0
                return (1 - weight) * gains[item] + weight * np.mean(had["item"].map(self.tail) == self.tail[item]) * (
                    1 - share
                )

            while len(listed) < min(len(items), self.config["list_length"]):
                listed.append(max((item for item in items if item not in listed), key=key))
            return listed
        keys = {
            "balance": lambda i: (
                gains[i] * (1 - 0.5 * (1 - (1 - math.exp(-self.shelf[i] / self.copies[i])) / (1 - math.exp(-1))))
            ),
            "myopic": lambda i: gains[i] * self.appetite(user, i),
            "dual": lambda i: gains[i] - self.price[i],
            "relative": lambda i: gains[i] - 0.3 * np.mean([each[i] for each in self.gains.values()]),
        }
        return sorted(items, key=keys.get(policy["name"], gains.get), reverse=True)

    def demand(self, demand):
        item, stock = demand["item"], self.config["stock"]
        self.demands.append(demand)
        self.price[item] += self.policy.get("step", 0)
        demand["at_once"] = self.shelf[item] > 0
        if demand["at_once"]:
            self.serve(demand)
        elif stock["when_out"] == "wait":
            self.given.add((demand["user"], item))
            self.queues[item].append(demand)
            self.log("queued", item, demand["user"])
            if stock["patience_days"]:
                self.dues.append((self.now + stock["patience_days"], 1, len(self.events), self.give_up, demand))
        else:
            demand["fate"] = "lost"
            self.log("lost", item, demand["user"])

    def serve(self, demand):
        demand |= {"fate": "served", "waited": self.now - demand["time"]}
        self.shelf[demand["item"]] -= 1
        self.given.add((demand["user"], demand["item"]))
        self.log("served", demand["item"], demand["user"])
        if loan := self.config["stock"]["loan_days"]:
            self.dues.append((self.now + loan, 0, len(self.events), self.take_back, demand))

    def take_back(self, loan):
        self.shelf[loan["item"]] += 1
        self.log("returned", loan["item"], loan["user"])
        if self.queues[loan["item"]]:
            self.serve(self.queues[loan["item"]].pop(0))

    def give_up(self, demand):
        if demand["fate"] == "waiting":
            self.queues[demand["item"]].remove(demand)
            demand["fate"] = "lost"
            self.given.discard((demand["user"], demand["item"]))
            self.log("gave_up", demand["item"], demand["user"])

    def metrics(self):
        demands = [demand for demand in self.demands if demand["time"] >= self.config["warmup_days"]]
        served = [demand for demand in demands if demand["fate"] == "served"]
        at_once, visits = sum(demand["at_once"] for demand in demands), len(self.firsts)
        days, shown = self.config["days"] - self.config["warmup_days"], np.array(list(self.exposure.values()))

        def gain_of(demands):
            return sum(self.gains[demand["user"]][demand["item"]] for demand in demands)

        def ratio(above, below):
            return above / below if below else np.nan

        return {
            "visits": visits,
            "demands": len(demands),
            **{fate: sum(demand["fate"] == fate for demand in demands) for fate in ("served", "lost", "waiting")},
            "fill_rate": ratio(at_once, len(demands)),
            "served_share": at_once / (len(demands) or 1) * min(self.drawn / self.own_drawn, 1),
            "first_choice_available": np.mean(self.firsts),
            "stockout_share": self.empty_days / days / len(self.copies),
            "mean_waiting": self.waiting_days / days,
            "mean_wait_days": ratio(sum(demand["waited"] for demand in served), len(served)),
            "ndcg": np.mean(self.ndcgs),
            "value": (gain_of(served) + len(served) / (len(demands) or 1) * (self.gain_drawn - gain_of(demands)))
            / visits,
            "served_per_day": len(served) / (len(demands) or 1) * self.drawn / days,
            "tail_share": ratio(sum(count for item, count in self.exposure.items() if self.tail[item]), shown.sum()),
            "coverage": np.mean(shown > 0),
            "gini": ratio(np.abs(shown[:, None] - shown).sum(), 2 * len(shown) * shown.sum()),
        }
