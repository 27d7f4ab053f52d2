"""Enter what a service is told in the engine's books, and keep track of the loans under way and the copies owned."""

from collections import defaultdict
from itertools import chain
from typing import Any

import numpy as np

from simulation.compiled import ArrayOf, Ints, kernel
from simulation.engine import state as kinds
from simulation.engine.shop import Shop
from simulation.engine.state import State
from simulation.engine.stock import book, count_loans, set_counts

# Goods for sale are worth a new forecast if a shelf moves at once by more than so many copies and this share.
SUDDEN_COPIES, SUDDEN_SHARE = 10, 0.2
_INTS = ArrayOf("int64")


class Ledger:
    def __init__(self, shop: Shop) -> None:
        self._state, self._stock = shop.state, shop.state.stock
        self._restocks = shop.scenario.config.stock.restock is not None
        self._book, self._count = book.entry(State, *[int] * 6), count_loan.entry(State, int, int, int)
        self._set = set_all.entry(State, int, _INTS, _INTS, _INTS)
        shelves, calendar = self._stock.shelves, shop.state.calendar
        self.owned: Ints = shelves["on_shelf"] + shelves["on_loan"]
        """By item, where copies are lent. A copy that is neither on the shelf nor on loan is presumed out."""
        self._unstocked = shelves["copies"] == 0
        """The items whose `copies` follow what is seen of them, since nobody has said how many there are."""
        self.is_disturbed = False
        """Whether the stock has changed in a way that the config does not foresee."""
        self._borrowers: defaultdict[int, list[str | None]] = defaultdict(list)
        self._starts: defaultdict[int, list[int]] = defaultdict(list)
        """By item, with the oldest loan first."""
        for due in np.sort(calendar.rows[: calendar.size], order="since"):
            if due["kind"] == kinds.RETURNED:
                self._lend(int(due["item"]), None, int(due["since"]))

    def enter(self, now: int, kind: int, item: int, user: int, user_id: str | None, copies: int) -> None:
        stock, since = self._stock, now
        shelf = stock.shelves[item]
        if kind == kinds.SERVED:
            kind = int(kinds.SERVED_FROM_QUEUE) if shelf["waiting"] else kind
            if stock.lends:
                self._lend(item, user_id, now)
        elif kind == kinds.RETURNED:
            since = self._take_back(item, user_id, copies, now)
        elif kind == kinds.DELIVERED:
            ordered = min(shelf["on_order"], copies)
            self._notice(item, copies - ordered)
            shelf["on_order"] -= ordered
            self.owned[item] += copies
        elif kind == kinds.WITHDRAWN:
            self._notice(item, -copies)
            self.owned[item] -= copies
        if kind in (kinds.RETURNED, kinds.DELIVERED) and self._unstocked[item]:
            self._follow(item, shelf["on_shelf"] + copies)
        self._book(self._state, now, kind, item, user, copies, since)

    def set(self, now: int, name: str, items: Ints, counts: Ints) -> None:
        """Overwrite a field of these items' shelves."""
        shelves = self._stock.shelves
        told = {field: shelves[field][items] for field in ("on_shelf", "waiting")}
        if name == "on_shelf":
            self._reconcile(items, counts)
        elif name == "copies":
            self.is_disturbed |= bool((shelves["copies"][items] != counts).any())
            self.owned[items], self._unstocked[items] = counts, False
        if name in told:
            told[name] = counts
        else:
            shelves[name][items] = counts
        self._set(self._state, now, items, told["on_shelf"], told["waiting"])

    def recount(self, now: int, items: Ints) -> None:
        """Tell the policy of these shelves."""
        shelves = self._stock.shelves
        self._set(self._state, now, items, shelves["on_shelf"][items], shelves["waiting"][items])

    def copies_ahead(self) -> Ints:
        """The copies to plan for, as `Scenario.copies` has them."""
        shelves = self._stock.shelves
        if self._stock.lends:
            return np.maximum(self.owned, shelves["on_shelf"] + shelves["on_loan"]) + shelves["on_order"]
        return shelves["copies"].copy() if self._restocks else shelves["on_shelf"] + shelves["on_order"]

    def on_items(self, items: int) -> None:
        more = 0, items - len(self.owned)
        self.owned, self._unstocked = np.pad(self.owned, more), np.pad(self._unstocked, more, constant_values=True)

    def get_state(self) -> dict[str, Any]:
        return {
            "owned": self.owned.copy(),
            "unstocked": self._unstocked.copy(),
            "is_disturbed": self.is_disturbed,
            "items": np.fromiter(self._starts, np.int64).repeat([len(each) for each in self._starts.values()]),
            "borrowers": np.fromiter(chain(*(self._borrowers[item] for item in self._starts)), object),
            "starts": np.fromiter(chain(*self._starts.values()), np.int64),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.owned, self._unstocked, self.is_disturbed = state["owned"], state["unstocked"], state["is_disturbed"]
        self._borrowers.clear()
        self._starts.clear()
        for loan in zip(*(state[name].tolist() for name in ("items", "borrowers", "starts")), strict=True):
            self._lend(*loan)

    def _notice(self, items: Any, change: Any) -> None:
        """So many copies are about to be gained or lost, other than by orders, loans and sales that are known."""
        shelves = self._stock.shelves[items]
        usual = 0 if self._stock.lends else np.maximum(SUDDEN_SHARE * shelves["on_shelf"], SUDDEN_COPIES)
        restocked = self._restocks & (shelves["copies"] > 0) & (change > 0)
        self.is_disturbed |= bool(((np.abs(change) > usual) & ~restocked).any())

    def _follow(self, items: Any, on_shelf: Any) -> None:
        copies = self._stock.shelves["copies"]
        copies[items] = np.maximum(copies[items], self.owned[items] if self._stock.lends else on_shelf)

    def _lend(self, item: int, user: str | None, since: int) -> None:
        self._borrowers[item].append(user)
        self._starts[item].append(since)

    def _end_loan(self, item: int, at: int) -> int:
        del self._borrowers[item][at]
        return self._starts[item].pop(at)

    def _take_back(self, item: int, user: str | None, copies: int, now: int) -> int:
        """End the user's oldest loan, or else one that was never recorded, or else anyone's. Returns its start."""
        shelf, borrowers = self._stock.shelves[item], self._borrowers[item]
        if user in borrowers:
            return self._end_loan(item, borrowers.index(user))
        all_known = self._stock.lends and shelf["on_shelf"] + shelf["on_loan"] >= self.owned[item]
        if all_known and borrowers:
            return self._end_loan(item, borrowers.index(None) if None in borrowers else 0)
        if all_known:
            self.owned[item] += 1
            self._notice(item, 1)
        self._count(self._state, item, copies, now)  # The return takes it off again.
        return now

    def _reconcile(self, items: Ints, on_shelf: Ints) -> None:
        """Shelves are about to be overwritten: tell returns that were never recorded from changes in the stock."""
        shelves = self._stock.shelves[items]
        change = on_shelf - shelves["on_shelf"]
        arrived = change.clip(0, shelves["on_order"])
        self._stock.shelves["on_order"][items] -= arrived
        if self._stock.lends:
            self.owned[items] += arrived
            excess = on_shelf + shelves["on_loan"] - self.owned[items]
            back = excess.clip(0, shelves["on_loan"])
            for item in items.repeat(back).tolist():
                self._count(self._state, item, -1, self._end_loan(item, 0))
            gained = np.maximum(excess - back, 0)
            self.owned[items] += gained
            self._notice(items, gained)
        else:
            self._notice(items, change - arrived)
        unstocked = self._unstocked[items]
        self._follow(items[unstocked], on_shelf[unstocked])


@kernel
def count_loan(state: State, item: int, copies: int, since: int) -> None:
    count_loans(state, state.stock.shelves[item], copies, since)


@kernel
def set_all(state: State, now: int, items: Ints, on_shelf: Ints, waiting: Ints) -> None:
    for at in range(len(items)):
        set_counts(state, now, items[at], on_shelf[at], waiting[at])
