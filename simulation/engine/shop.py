"""A shop in its opening state, with the parts of its policy that run in Python."""

import traceback
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulation.clock import NEVER, TICKS_PER_DAY, ticks
from simulation.compiled.lowering import State
from simulation.engine import state as codes
from simulation.engine.demands import A_RETURN, headroom, open_shop
from simulation.engine.lists import state_program
from simulation.engine.prepared import Prepared
from simulation.engine.signals import refresh_all
from simulation.errors import PolicyError
from simulation.policies.constrained.work import ROWS
from simulation.policies.custom import CandidateList, StockView
from simulation.scenario import Scenario
from simulation.scenario.scenario import Stream
from simulation.scenario.stock import time_left
from simulation.streams import stream

NO_CUSTOMERS: Stream = np.empty(0, np.int64), np.empty(0, np.int32)


class Shop:
    """Holds the compiled state, and views of its arrays: `run`, `items`, `given`, `playing` and `order`."""

    def __init__(
        self,
        scenario: Scenario,
        policy: Prepared,
        replication: int = 0,
        visits: Stream = NO_CUSTOMERS,
        requests: Stream = NO_CUSTOMERS,
        logging: bool = False,
    ) -> None:
        config, market, table = scenario.config, scenario.market, scenario.market.candidates
        self.scenario, self.policy = scenario, policy
        count, width = len(market.items), market.widest + 1
        self.records = records = _run_record(scenario, policy, replication, logging)
        self.run = records[0]
        self.items = np.zeros(count, codes.ITEM)
        self.status = np.zeros(count, np.uint8)
        self.given = np.zeros(0 if config.choice.repeat else len(table.items), np.uint8)
        self.slots, self.playing = np.zeros(width, np.uint64), np.zeros(width, np.uint32)
        self.order, self.work = (np.zeros(max(width, config.list_length + 1), np.uint32), np.zeros((ROWS, width)))
        dues = self._stock_up(replication)
        unused = np.zeros(0)
        arrays: dict[str, Any] = {
            "offsets": table.offsets,
            "candidates": table.items.view(np.uint32),
            "gains": table.gains,
            "steps": scenario.steps,
            "visit_times": np.append(visits[0], NEVER),
            "visit_users": visits[1],
            "request_times": np.append(requests[0], NEVER),
            "request_items": requests[1],
            "loan_lengths": scenario.loan_lengths,
            "item_values": unused if policy.item_values is None else policy.item_values,
            "user_values": unused if policy.user_values is None else policy.user_values,
            "costs": np.zeros(1, np.float32),
            "run": records,
            "signal": np.zeros(count) if policy.signal is None else policy.signal,
            "dues": np.empty(len(dues) + count + 1, codes.DUE),
            "waiters": np.empty(0, codes.WAITER),
            "events": np.empty(logging * (len(visits[0]) + 2 * len(requests[0])), codes.EVENT),
        }
        self.state = State(**{name: arrays[name] if name in arrays else getattr(self, name) for name in codes.ARRAYS})
        open_shop(self.state, dues)

        self._pricer = None if policy.opening is None else policy.opening.pricer()
        self._stock = StockView(market, self.items) if policy.function else None
        self._random = stream(config.seed, "policy", replication)
        self._slots = self.slots.view(np.int64)
        # Memory views give plain numbers several times faster than NumPy does.
        self._in_play, self._listed = records["in_play"].data, self.order.data

    def _stock_up(self, replication: int) -> NDArray[np.void]:
        """Fill the shelves, and return the loans and releases that are due."""
        scenario, items = self.scenario, self.items
        items["copies"] = items["shelf"] = scenario.copies
        items["appeal"] = scenario.appeal
        lent, ages = scenario.files.on_loan or (np.empty(0, np.int32), np.empty(0))
        releases = scenario.config.stock.releases
        dues = np.zeros(len(lent) + len(releases), codes.DUE)
        dues["user"] = codes.NOBODY
        loans, arrivals = dues[: len(lent)], dues[len(lent) :]
        if len(lent):
            rng = stream(scenario.config.seed, "open loans", replication)
            loans["since"] = -ages * TICKS_PER_DAY
            loans["time"] = time_left(-loans["since"], scenario.loan_lengths, rng)
            loans["item"], loans["copies"] = lent, A_RETURN
            np.subtract.at(items["shelf"], lent, 1)
        new = arrivals["item"] = [scenario.market.item_numbers[item] for item in releases]
        arrivals["time"] = [ticks(day) for day in releases.values()]
        arrivals["copies"] = items["on_order"][new] = scenario.copies[new]
        items["shelf"][new], self.status[new] = 0, codes.UNRELEASED
        self.run["on_shelf"] = items["shelf"].sum()
        return dues

    def make_room(self) -> None:
        """Grow whichever of the kernel's logs and lists is nearly full."""
        for name in ("dues", "waiters", "events"):
            records, used = getattr(self.state, name), self.run[name]
            if len(records) < (needed := used + headroom(self.state)):
                larger = np.empty(2 * needed, records.dtype)
                larger[:used] = records[:used]
                setattr(self.state, name, larger)

    def review(self, now: int, past: Stream) -> None:
        """Let `priced` bring its costs up to date, knowing only the `past` visits."""
        assert self._pricer is not None
        shelf = self.items["shelf"] + self.items["copies"] * (self.status & codes.UNRELEASED > 0)
        costs, self.run["review_at"] = self._pricer.review(now, past, shelf, self.given)
        if costs is not None:
            priced, starts, self.state.costs = costs
            self.items["costs_from"][priced], self.items["costs_depth"][priced] = (starts[:-1], np.diff(starts) - 1)
            refresh_all(self.state, now)

    def list_in_python(self, user: int, now: int) -> int:
        """Write the numbers of the items to show to `order`, and return how many there are."""
        count, policy = self._in_play[0], self.policy
        if policy.function is None:
            return self._list_within_limits(user, now, count)
        market, length = self.scenario.market, self.scenario.config.list_length
        candidates = CandidateList(market, self._slots[:count].copy(), user, now, length, self._random)
        try:
            answer = policy.function(candidates, self._stock)
            is_list = type(answer) is list or (
                hasattr(answer, "__iter__") and not isinstance(answer, str | set | frozenset)
            )
            shown = list(islice(answer, length)) if is_list else None
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"raised {type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
            raise self.failure(user, now, cause) from error
        if shown is None:
            raise self.failure(user, now, f"returned {answer!r:.80}, but should return a list of item ids")
        numbers, listed = market.item_numbers, self._listed
        try:
            for position, item in enumerate(shown):
                listed[position] = numbers[item]
        except (KeyError, TypeError):
            raise self.bad_list(user, now, shown) from None
        self._shown = shown
        return len(shown)

    def _list_within_limits(self, user: int, now: int, count: int) -> int:
        assert self.policy.limits is not None
        relevant, budget = state_program(self.state, user, True)
        most = int(self.run["shown"])
        relaxed = self.policy.limits.rank(
            self.work, self.playing[:count], relevant, self.run["alpha"], budget, self.order, most
        )
        self.run["relaxed"] += relaxed and now >= self.run["warmup"]
        self.order[:most] = self.playing[self.order[:most]]
        return most

    def bad_list(self, user: int, now: int, shown: list[Any] | None = None) -> PolicyError:
        """Say what is wrong with a list, by default the last that the function returned."""
        shown = self._shown if shown is None else shown
        in_play = self.scenario.market.items[self.playing[: self._in_play[0]]].tolist()
        for item in shown:
            if not isinstance(item, str) or item not in in_play:
                return self.failure(
                    user, now, f"listed {item!r:.80}, which is not among its candidates, such as {in_play[0]!r}"
                )
        return self.failure(user, now, f"listed {Counter(shown).most_common(1)[0][0]!r} twice")

    def failure(self, user: int, now: int, cause: str) -> PolicyError:
        visit = (
            f"visit {self.run['visit'] + 1} (user '{self.scenario.market.users[user]}', day {now / TICKS_PER_DAY:g})"
        )
        return PolicyError(f"Policy '{self.policy.label}' at {visit} {cause}.")


def _run_record(scenario: Scenario, policy: Prepared, replication: int, logging: bool) -> NDArray[np.void]:
    config = scenario.config
    stock, restock = config.stock, config.stock.restock
    settings: dict[str, Any] = {
        "end": ticks(config.days),
        "warmup": ticks(config.warmup_days),
        "length": config.list_length,
        "sampled": config.choice.model == "sample",
        "repeat": config.choice.repeat,
        "sensitivity": config.choice.sensitivity,
        "waits": stock.when_out == "wait",
        "patience": max(ticks(stock.patience_days), 1) if stock.patience_days else 0,
        "lends": stock.loan_days is not None,
        "mean_loan": scenario.mean_loan,
        "logging": logging,
        "salt": stream(config.seed, "choices", replication).integers(2**63),
        "hidden": codes.EMPTY * policy.hides | codes.UNRELEASED * bool(stock.releases),
        "reorder_point": -1,
        "review_at": NEVER,
        "beta": np.inf,
    }
    if restock:
        settings |= {
            "restock_every": ticks(restock.every_days or 0),
            "reorder_point": -1 if restock.reorder_point is None else restock.reorder_point,
            "lead": ticks(restock.lead_days),
            "restock_quantity": restock.quantity or 0,
        }
    records = np.zeros(1, codes.RUN)
    for name, value in (settings | policy.settings).items():
        records[name] = value
    return records
