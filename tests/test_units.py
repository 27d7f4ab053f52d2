"""Demands with quantities, restocking by item, and money."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

import simulation
from simulation.errors import InputError
from simulation.results.migration import events_from_format_1
from tests.worlds import BUILT_IN, one_item, table, world

SIZES = table("quantity", (1,), (1,), (2,), (6,))


def compound_poisson(orders, sizes=(1, 1, 2, 6), most=200):
    """The chances of 0, 1, ... units, by adding up the chances of each number of orders."""
    size, total, units = np.bincount(sizes) / len(sizes), np.zeros(most), np.eye(1, most)[0]
    for count in range(60):
        total += poisson.pmf(count, orders) * units
        units = np.convolve(units, size)[:most]
    return total


def assert_covers(results, metric, expected):
    values = results.runs[metric]
    assert abs(values.mean() - expected) < 3.5 * values.sem() < 0.03 * expected


def scripted(days, stock, items=None, **keys):
    """One item, and a demand on each of `days`."""
    config = one_item({"days": 10, "stock": stock, "choice.rate": 1, "choice.sensitivity": 0, **keys})
    config["arrivals"] = {"file": table("time user", *((day, "u") for day in days))}
    if items is not None:
        config["data"] = config["data"] | {"items": items}
    sim = simulation.Simulation(config)
    sim.run()
    return sim, list(sim.events()[["time", "kind", "copies", "on_shelf"]].itertuples(index=False, name=None))


def test_a_short_shelf_gives_what_it_has_and_the_rest_is_lost():
    sim, events = scripted([1, 2, 3], {"copies": 7, "order_size": 5}, table("item price cost", ("i", 10, 4)))
    assert events == [(1, "served", 5, 2), (2, "served", 2, 0), (2, "lost", 3, 0), (3, "lost", 5, 0)]
    expected = {"demands": 15, "served": 7, "lost": 8, "orders": 3, "order_fill_rate": 1 / 3, "fill_rate": 7 / 15}
    expected |= {"revenue": 70, "margin": 42, "lost_sales": 80, "lost_sales_per_month": 8 * 365.25 / 12}
    expected |= {"stock_value": 4 * (7 + 2) / 10}
    assert {name: sim.metrics()[name] for name in expected} == pytest.approx(expected)


def test_the_rest_may_wait_and_be_served_in_parts():
    restock = {"every_days": 2, "quantity": 3}
    stock = {"copies": 1, "order_size": 9, "when_out": "wait", "patience_days": 4, "restock": restock}
    sim, events = scripted([1], stock)
    assert events[:7] == [
        *[(1, "served", 1, 0), (1, "queued", 8, 0), (2, "delivered", 3, 3), (2, "served", 3, 0)],
        *[(4, "delivered", 3, 3), (4, "served", 3, 0), (5, "gave_up", 2, 0)],
    ]
    assert sim.metrics()["mean_wait_days"] == pytest.approx((3 * 1 + 3 * 3) / 7)


def test_a_schedule_orders_whole_packs_and_counts_what_is_on_its_way():
    stock = {"copies": 10, "order_size": 5, "restock": {"every_days": 2, "lead_days": 9}}
    events = scripted([1, 3], stock, table("item lead_days pack", ("i", 3, 4)))[1]
    # On day 2 it lacks 5, which is two packs. On day 4, with 8 on their way, it lacks 2.
    assert events[2:] == [(5, "delivered", 8, 8), (7, "delivered", 4, 12)]


def test_an_item_has_its_own_reorder_point_and_level_and_its_open_order_comes():
    stock = {"copies": table("item copies on_order", ("i", 0, 6)), "order_size": 2}
    stock["restock"] = {"reorder_point": 0, "lead_days": 1}
    events = scripted([2], stock, table("item reorder_point order_up_to", ("i", 4, 20)))[1]
    assert events == [(1, "delivered", 6, 6), (2, "served", 2, 4), (3, "delivered", 16, 20)]


def test_a_schedule_with_a_reorder_point_passes_over_shelves_above_it():
    events = scripted([1, 3], {"copies": 10, "order_size": 4, "restock": {"every_days": 2, "reorder_point": 5}})[1]
    assert events[2:] == [(4, "delivered", 8, 10)]


@pytest.mark.parametrize("seed", range(24))
def test_units_are_conserved(seed):
    rng, items = np.random.default_rng(seed), [f"i{item:02}" for item in range(15)]
    restocks = [None, {"every_days": 3}, {"every_days": 2, "lead_days": 3}, {"reorder_point": 6, "lead_days": 1}]
    restocks += [{"reorder_point": 4, "quantity": 5}, {"every_days": 4, "quantity": 7, "lead_days": 1}]
    copies = pd.Series(rng.integers(0, 30, 15), items)
    stock = {
        "copies": pd.DataFrame({"item": items, "copies": copies.to_numpy(), "on_order": rng.integers(0, 5, 15)}),
        "order_size": pd.DataFrame({"item": rng.choice(items[:12], 60), "quantity": rng.geometric(0.25, 60)}),
        "restock": restocks[seed % 6],
        **[{}, {"when_out": "wait"}, {"when_out": "wait", "patience_days": 1.5}][rng.integers(3)],
    }
    keys = {"stock": stock, "direct": {"share": 0.3}, "choice.substitution": 0.5 * (seed % 2), "choice.model": "sample"}
    keys["data.items"] = pd.DataFrame({"item": items, "pack": rng.integers(1, 5, 15)})
    policy = ["none", "hide", "dual", "priced", "balance"][seed % 5]
    sim = simulation.Simulation(world(keys | {"policies": {"it": BUILT_IN[policy]}}, seed))
    sim.run()
    events, metrics = sim.events(), sim.metrics()
    moved = events["copies"] * events["kind"].map({"served": -1, "delivered": 1}).fillna(0)
    assert (events["item"].map(copies) + moved.groupby(events["item"]).cumsum() == events["on_shelf"]).all()
    assert events["on_shelf"].min() >= 0 < events["copies"].min()
    units = events.groupby("kind")["copies"].sum().reindex(["served", "lost", "gave_up"], fill_value=0)
    assert (metrics["served"], metrics["lost"]) == (units["served"], units["lost"] + units["gave_up"])
    assert metrics["demands"] == units.sum() + sum(sim.stock.waiting.values()) > metrics["orders"]


def test_one_period_sells_what_the_newsvendor_formula_says():
    keys = {"days": 7000, "replications": 8, "stock": {"copies": 20, "order_size": SIZES, "restock": {"every_days": 7}}}
    sold = compound_poisson(7) @ np.minimum(np.arange(200), 20)
    assert_covers(simulation.run(one_item(keys)), "served_per_day", sold / 7)


@pytest.mark.parametrize("restock", [{"reorder_point": 13, "lead_days": 3}, {"every_days": 2, "lead_days": 3}])
def test_a_base_stock_fills_what_the_formula_says(restock):
    stock = {"copies": 14, "order_size": SIZES, "when_out": "wait", "restock": restock}
    review = restock.get("every_days", 1e-5)

    def backlog(days):
        return compound_poisson(days) @ np.maximum(np.arange(200) - 14, 0)

    expected = 1 - (backlog(3 + review) - backlog(3)) / (2.5 * review)
    assert_covers(simulation.run(one_item({"days": 8000, "replications": 8, "stock": stock})), "fill_rate", expected)


ORDERS = table(
    "user item title quantity price",
    *[("a", "mug", "Mug", 12, 2), ("b", "mug", "Mug", 500, 1), ("b", "mug", "Mug", -500, 1)],
    *[("b", "pot", "Postage stamp pot", 5, 8), ("b", "pot", "Postage stamp pot", -2, 8), (None, "mug", "Mug", 4, 4)],
    *[("a", "P1", "POSTAGE", 1, 18), (None, "pot", "damaged", -40, 0), ("c", "pot", "Postage stamp pot", -1, 8)],
)


def shop(**keys):
    config = {"data": {"log": ORDERS}, "recommender": "popular", "exclude_history": False, "replications": 1}
    return config | {"choice": {"repeat": True}, "stock": {"copies": 10**6}, "policies": {"none": {}}} | keys


def test_a_log_gives_each_item_its_own_quantities_and_price_net_of_refunds():
    results = simulation.run(shop())
    events, notes = results.events, " ".join(results.notes)
    assert events.groupby("item")["copies"].agg(set).to_dict() == {"mug": {4, 12}, "pot": {3}}
    assert results.runs["revenue"][0] == pytest.approx(events["copies"] @ events["item"].map({"mug": 2.5, "pot": 8}))
    assert "'P1' (POSTAGE)" in notes and "took 502 units" in notes and "1 row with a price of 0" in notes


def test_quantities_can_be_switched_off_and_loans_have_none():
    for stock in ({"order_size": 1}, {"loan_days": 3}):
        assert (simulation.run(shop(stock=stock)).events["copies"] == 1).all()
    with pytest.raises(InputError, match="a loan is of one copy"):
        simulation.run(shop(stock={"loan_days": 3, "order_size": 2}))


def test_a_negative_quantity_does_not_undo_a_loan():
    log = table("user item quantity", ("a", "mug", 1), ("b", "pot", 1), ("b", "pot", -1))
    assert simulation.Simulation(shop(data={"log": log})).items == ["mug"]
    assert simulation.Simulation(shop(data={"log": log}, stock={"loan_days": 3})).items == ["mug", "pot"]


def test_goods_named_like_a_service_can_be_kept():
    assert "P1" in simulation.Simulation(shop(data={"log": ORDERS, "goods": ["P1"]})).items


@pytest.mark.parametrize(
    "stock",
    [
        {"copies": 3, "when_out": "wait", "restock": {"every_days": 3}, "releases": {"i06": 5}},
        {"copies": 3, "restock": {"every_days": 0.5, "quantity": 4}},
        {"copies": 3, "when_out": "wait", "restock": {"reorder_point": 1, "lead_days": 2}},
    ],
)
def test_events_in_format_1_get_back_their_copies(stock):
    results = simulation.run(world({"stock": stock}))
    assert (results.events["copies"] > 1).any()
    migrated = events_from_format_1(results.events.drop(columns="copies"), results.config)
    pd.testing.assert_frame_equal(migrated, results.events)


def test_stated_demand_is_in_units():
    keys = {"choice.rate": 1e-12, "direct": {"file": table("item per_day", ("i", 10))}, "days": 3000, "replications": 8}
    results = simulation.run(one_item(keys | {"stock": {"copies": 10**6, "order_size": SIZES}}))
    assert_covers(results, "served_per_day", 10)


@pytest.mark.parametrize("restock", [None, {"every_days": 10}, {"every_days": 5, "quantity": 9, "lead_days": 2}])
def test_priced_beats_hiding_in_units_and_stays_under_the_bound(restock):
    items = [f"i{item:02}" for item in range(15)]
    sizes = pd.DataFrame({"item": items * 2, "quantity": [1] * 15 + [3, 9, 23] * 5})
    keys = {"stock": {"copies": 45, "order_size": sizes, "restock": restock}, "choice.model": "sample", "bound": True}
    keys |= {"policies": {"hide": BUILT_IN["hide"], "priced": {}}, "replications": 30, "choice.sensitivity": 3}
    shares = simulation.run(world(keys | {"objective": "value"})).summary.set_index("policy")["bound_share"]
    assert shares["hide"] < shares["priced"] < 1 and shares["priced"] > 0.8
