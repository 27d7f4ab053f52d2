"""A user's own choice model: a function, a class or an object, which chooses in Python."""

from __future__ import annotations

from typing import Any

from simulation import engine
from simulation.choice import independent


class OwnChoice(independent.Independent):
    """Policies, and the probability that `constrained` sees, go by `sample`'s chances: they cannot know better."""

    def start(self, shop: engine.Shop) -> engine.Chooser:
        from simulation.engine.views import ItemList
        from simulation.own_code import MISTAKES, Own, name_of

        code, visit = shop.setup.code["choice.model"], shop.state.visit
        own = Own(f"Choice model '{name_of(code)}'", code, shop.scenario.config.choice.options, "choose")
        stock, random = shop.stock_view, shop.stream("own choices")
        if own.observe is not None:
            shop.add_observer(own.observe)

        def choose_in_python(user: int, now: int) -> int:
            shop.tell_observers()
            shown = ItemList(shop.scenario, visit.slots[visit.order[: visit.shown]].astype(int), user, now, random)
            try:
                asked = _as_list(own.call(shown, stock))
            except MISTAKES as error:
                raise own.failure(shop.describe_visit(now), error) from error
            ids = shown[:] if asked else []
            for turn, item in enumerate(asked):
                if not isinstance(item, str) or item not in ids or item in asked[:turn]:
                    cause = f"chose {item!r:.80}, but should choose among the ids shown, each at most once"
                    raise own.failure(shop.describe_visit(now), cause)
                visit.chosen[turn] = ids.index(item)
            return len(asked)

        return engine.Chooser(independent.chances, independent.best_list, choose_in_python=choose_in_python)


def _as_list(answer: Any) -> list[Any]:
    """One id, or None, may stand for a list."""
    if answer is None:
        return []
    return [answer] if isinstance(answer, str) or not hasattr(answer, "__iter__") else list(answer)
