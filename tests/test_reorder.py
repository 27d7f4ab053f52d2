"""A shop's reorder list: against formulas, generated shops whose demand is known, and a real one."""

# ruff: noqa: E501

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom

import simulation
from benchmarks.order_logs import generate
from simulation.config import load_config
from simulation.errors import InputError
from simulation.studies.fit.reading import read_export
from simulation.studies.inventory.units import Sizes, UnitDemand
from tests.test_units import compound_poisson
from tests.worlds import ROOT

SHOP = ROOT / "configs/shop/shop.yaml"
ONE = np.ones(1)


def demand_of(orders, sizes, uncertainty=0):
    sizes = Sizes.of(np.zeros(len(sizes), int), np.array(sizes, float), np.ones(len(sizes)))
    return UnitDemand.of(orders * ONE, uncertainty * ONE, sizes)


@pytest.mark.parametrize("orders", [0.05, 1, 7])
def test_levels_and_sales_are_the_newsvendor_s(orders):
    demand, exact = demand_of(orders, (1, 1, 2, 6)), compound_poisson(orders)
    for fractile in (0.5, 0.9, 0.99):
        level = demand.level_passed_by((1 - fractile) * ONE)
        assert level == np.searchsorted(exact.cumsum(), fractile)
        assert demand.sold(level) == pytest.approx(exact @ np.minimum(np.arange(200), level), rel=1e-3)


@pytest.mark.parametrize(("orders", "uncertainty"), [(3, 0.9), (5000, 0.02), (200_000, 0.3)])
def test_an_uncertain_rate_is_negative_binomial_at_any_volume(orders, uncertainty):
    shape = uncertainty**-2
    exact = nbinom(shape, shape / (shape + orders))
    level = demand_of(orders, [1], uncertainty).level_passed_by(0.05 * ONE)
    assert abs(level - exact.ppf(0.95)) <= 0.12 * exact.std()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    study = simulation.fit(SHOP, {"recommender": "popular", "policies": {"baseline": "none"}}, out=folder)
    return study, folder / "fitted.yaml"


def planned(fitted, plan, **keys):
    return simulation.plan(fitted[1], {"plan": plan, **keys})


def test_the_order_tops_up_to_the_level_in_whole_packs_and_leaves_ended_lines(fitted):
    table = planned(fitted, {"served_share": 0.95}).tables["plan"].set_index("item")
    products = pd.read_csv(SHOP.parent / "products.csv", index_col="Variant SKU").loc[table.index]
    short = (table["copies"] - products["Variant Inventory Qty"] - products["On order"]).clip(0)
    assert (table["order"] == np.ceil(short / products["Pack"]) * products["Pack"]).all() and short.sum() > 500
    assert table["outlay"].to_numpy() == pytest.approx(table["order"] * products["Cost per item"], abs=0.01)
    assert (table["reorder_point"] <= table["copies"]).all()
    last = pd.to_datetime(pd.read_csv(SHOP.parent / "orders.csv").groupby("Lineitem sku")["Created at"].max())
    gone = (products["Status"] == "archived") | ((last.max() - last).dt.days.reindex(table.index) > 180)
    assert gone.sum() >= 2 and not table.loc[gone, ["copies", "order"]].any(axis=None)


def test_a_plan_from_the_log_is_the_plan_from_its_fit_and_both_configs_run(fitted):
    direct, later = simulation.plan(SHOP), planned(fitted, {"served_share": 0.95})
    assert direct.tables["plan"]["order"].sum() == pytest.approx(later.tables["plan"]["order"].sum(), rel=0.01)
    for config in (later.config, fitted[1]):
        runs = simulation.run(config, {"days": 200, "checks": False}).runs
        assert runs["fill_rate"].mean() > 0.9
        assert runs["demands"].mean() / 200 == pytest.approx(fitted[0].tables["demand"]["per_day"].sum(), rel=0.08)


@pytest.mark.parametrize("spend", [0, 300, 4000])
def test_a_sum_is_spent_and_never_passed(fitted, spend):
    table = planned(fitted, {"spend": spend}).tables["plan"]
    assert 0.98 * spend <= table["outlay"].sum() <= spend + 0.5 and table["change"].min() >= 0


def test_a_budget_goes_where_it_brings_most(fitted):
    study = planned(fitted, {"budget": 9000})
    table, curves = study.tables["plan"], study.tables["budget_curve"]
    assert 8950 < table["copies"] @ table["unit_cost"] <= 9000.5
    served = {rule: np.interp(9000, rows["budget"], rows["fill_rate"]) for rule, rows in curves.groupby("rule")}
    assert served.pop("plan") > max(served.values())


def test_reorder_points_are_planned_for_and_waits_are_refused(fitted):
    restock = {"stock.restock": {"reorder_point": 3, "quantity": 12, "lead_days": 2}}
    assert not (planned(fitted, {}, **restock).tables["plan"]["order"] % 12).any()
    with pytest.raises(InputError, match="is for loans"):
        planned(fitted, {"mean_wait_days": 1})


def test_lists_are_worth_the_share_that_they_steer(fitted):
    worth = fitted[0].tables["worth"].set_index("policy")
    assert worth.loc["no_lists", "gain_high"] < 0
    assert 0.12 < -worth.loc["no_lists", "gain"] / worth.loc["baseline", "revenue_per_month"] < 0.28


def test_lists_that_know_the_shelves_need_less_stock():
    keys = {
        "fit.steered": 0.7,
        "plan.served_share": 0.8,
        "policies": {"baseline": "none", "hide": {"name": "none", "hide_out_of_stock": True}},
    }
    study = simulation.fit(SHOP, keys)
    assert study.tables["worth"].set_index("policy").loc["hide", "stock_saved_low"] > 0
    assert any("hide serves as much with" in finding for finding in study.findings)


def test_a_plan_by_simulation_is_in_units_too(fitted):
    study = planned(fitted, {"served_share": 0.85, "policy": "baseline"}, **{"stock.restock.every_days": 14})
    assert study.config["stock"]["restock"]["levels"]["file"] is study.tables["plan"]
    row = study.tables["verification"].set_index("stock").loc["plan"]
    assert row["served_share"] == pytest.approx(0.85, abs=0.02)
    assert row["formula_fill_rate"] == pytest.approx(row["fill_rate"], abs=0.05)


def test_a_promise_is_kept_in_a_generated_shop_s_future():
    orders, _ = generate(5, days=200 + 14 * 6, per_day=40)
    orders["Financial Status"] = "paid"
    days = (pd.to_datetime(orders["Created at"]) - pd.Timestamp("2025-01-06")).dt.days
    levels = simulation.plan({"data": {"log": orders[days < 200]}}).tables["plan"].set_index("item")["copies"]
    later = orders[(days >= 200) & orders["Lineitem sku"].isin(levels.index)]
    wanted = later.groupby(["Lineitem sku", (days - 200) // 14])["Lineitem quantity"].sum().droplevel(1)
    assert np.minimum(wanted, levels[wanted.index]).sum() / wanted.sum() == pytest.approx(0.9, abs=0.04)


SHOPIFY = (
    """Name,Email,Financial Status,Paid at,Fulfillment Status,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem compare at price,Lineitem sku,Billing Name,Cancelled at,Id
#4,b@example.com,paid,2025-03-09 10:01:00 -0500,unfulfilled,90,2025-03-09 10:00:00 -0500,9,Mug - Large,10,,MUG-L,B,2025-03-09 11:00:00 -0500,4
#3,a@example.com,refunded,2025-03-08 10:01:00 -0500,fulfilled,60,2025-03-08 10:00:00 -0500,5,Mug - Small,8,,MUG-S,A,,3
#3,a@example.com,,,,,2025-03-08 10:00:00 -0500,2,Mug - Large,10,,MUG-L,,,
#2,a@example.com,partially_refunded,2025-03-07 10:01:00 -0500,fulfilled,46,2025-03-07 10:00:00 -0500,2,Mug - Small,8,,MUG-S,A,,2
#2,a@example.com,,,,,2025-03-07 10:00:00 -0500,3,Mug - Large,10,,MUG-L,,,
#2,a@example.com,,,,,2025-03-07 10:00:00 -0500,1,Tip,2,,,,,
#1,,paid,2025-03-01 10:01:00 -0500,fulfilled,30,2025-03-01 10:00:00 -0500,1,Pot - Red,30,,POT-R,,,1
""",
    """Handle,Title,Vendor,Type,Published,Option1 Value,Variant SKU,Variant Grams,Variant Inventory Qty,Variant Price,Variant Compare At Price,Variant Barcode,Image Position,Cost per item,Status
mug,Mug,Us,Cups,true,Small,MUG-S,300,4,8.00,,111,1,3.00,active
mug,,,,,Large,MUG-L,400,-1,10.00,12.00,112,2,4.00,
mug,,,,,,,,,,,,3,,
pot,Pot,Us,Pots,false,Blue,POT-B,900,2,30.00,,113,1,11.00,archived
pot,,,,,Red,POT-R,900,0,30.00,,114,2,11.00,
""",
)
WOOCOMMERCE = (
    """Order Number,Order Status,Order Date,First Name (Billing),Email (Billing),Order Total Amount,SKU,Item #,Item Name,Quantity (- Refund),Item Cost
1,Completed,2025-03-01 10:00,,,30,POT-R,1,Pot - Red,1,30
2,Processing,2025-03-07 10:00,A,a@example.com,46,MUG-S,1,Mug - Small,2,8
2,Processing,2025-03-07 10:00,A,a@example.com,46,MUG-L,2,Mug - Large,3,10
3,Completed,2025-03-08 10:00,A,a@example.com,0,MUG-S,1,Mug - Small,0,8
4,Cancelled,2025-03-09 10:00,B,b@example.com,90,MUG-L,1,Mug - Large,9,10
5,Failed,2025-03-09 11:00,B,b@example.com,90,MUG-L,1,Mug - Large,9,10
""",
    """ID,Type,SKU,Name,Published,Is featured?,Short description,Description,Tax status,In stock?,Stock,Low stock amount,Backorders allowed?,Weight (kg),Sale price,Regular price,Parent,Position
10,variable,MUG,Mug,1,0,,A mug,taxable,1,,,0,,,,,0
11,variation,MUG-S,Mug - Small,1,0,,,taxable,1,4,2,0,0.3,,8,MUG,1
12,variation,MUG-L,Mug - Large,1,0,,,taxable,0,-1,2,1,0.4,,10,MUG,2
13,simple,POT-R,Pot - Red,1,0,,A pot,taxable,0,0,,0,0.9,,30,,0
""",
)


@pytest.mark.parametrize("files", [SHOPIFY, WOOCOMMERCE], ids=["Shopify", "WooCommerce"])
def test_exports_need_no_setting(files, here):
    for name, text in zip(("orders.csv", "products.csv"), files, strict=True):
        (here / name).write_text(text)
    config = {"data": {"log": "orders.csv", "items": "products.csv"}, "stock": {"copies": "products.csv"}}
    assert sorted(read_export(load_config(config)).log.rows.units) == [1, 2, 3]
    table = simulation.plan(config).tables["plan"].set_index("item").loc[["MUG-S", "MUG-L", "POT-R"]]
    assert table["today"].tolist() == [4, 0, 0] and table.loc["MUG-L", "order"] >= 3
    assert table["unit_cost"].tolist() == ([3, 4, 11] if files is SHOPIFY else [8, 10, 30])
    assert (table.loc["POT-R", "order"] == 0) == (files is SHOPIFY)


def test_a_refund_comes_off_an_earlier_sale_only():
    rows = "user,item,time,quantity\na,x,1,-4\na,x,2,12\na,x,3,5\na,x,4,-12\nb,x,5,6\nb,x,6,2\nb,x,9,-3\n"
    assert read_export(load_config({"data": {"log": pd.read_csv(StringIO(rows))}})).log.rows.units.tolist() == [5, 5]


def test_a_line_that_came_back_last_year_is_only_out_of_season():
    day = np.arange(560)
    sold = {"all year": day, "summer": day[(day % 364 >= 196) & (day % 364 < 260)], "ended": day[:300]}
    log = pd.concat(pd.DataFrame({"item": item, "time": days + 0.5, "quantity": 2}) for item, days in sold.items())
    reasons = simulation.plan({"data": {"log": log}}).tables["plan"].set_index("item")["reason"]
    assert reasons.str.startswith("Not restocked").to_dict() == {"all year": False, "summer": False, "ended": True}


@pytest.mark.slow
def test_online_retail_s_promises_are_kept_with_less_stock(real_data):
    from benchmarks.reorder import replay

    means = (
        replay(real_data / "online-retail/online_retail.csv.gz", "second").drop(columns="date").groupby("asked").mean()
    )
    assert (means["served"] - means.index).abs().max() <= 0.04 and means.loc[0.9, "units / rule"] <= 0.85
