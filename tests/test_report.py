import csv
import os
import shutil

import matplotlib
import pandas as pd
import pytest

import simulation
from simulation.report.findings import findings
from simulation.report.style import legible
from tests.worlds import BUILT_IN, one_item, saved, scored, table, world

AWKWARD = ["<b>", "=1+1", "$5 & $6", "千と千尋", "'=x", "-7", "NA", "_a", "<script>alert(1)</script>"]


def awkward():
    names = {f"i{at:02}": text for at, text in enumerate(AWKWARD)}
    scores = scored(items=len(names))["scores"].replace({"item": names | {"i04": "''=x"}})
    items = pd.DataFrame({"item": scores["item"].unique(), "title": scores["item"].unique()})
    policies = {"=1+1": "none", "<b>$5 & $6": BUILT_IN["hide"], "NA": "none", "_千": "none"}
    return world({"data": {"scores": scores, "items": items}, "policies": policies, "replications": 2})


def told(config):
    return " ".join(findings(simulation.run(config)))


def test_the_finding_leads_with_the_served_share_and_the_winner():
    text = told(world({"replications": 5, "days": 60, "warmup_days": 15}))
    assert (
        text.startswith("hide serves") and "95% interval" in text and "settled" not in text and "told apart" not in text
    )


def test_it_says_when_policies_cannot_be_told_apart():
    assert "cannot be told apart from hide" in told(world({"replications": 3, "stock.copies": 999}))
    assert "one replication there are no intervals" in told(world())


def test_it_says_when_the_run_has_not_settled():
    assert "has not settled" in told(world({"replications": 3}))
    overloaded = {"stock": {"copies": 1, "loan_days": 3, "when_out": "wait"}, "days": 300, "warmup_days": 100}
    assert "has not settled" in told(one_item(overloaded))


def test_it_says_whether_the_winner_depends_on_sensitivity():
    # Skipping the best item avoids its empty shelf, which pays only while customers take the second as readily.
    keys = {
        "data": {"scores": table("user item score", ("u", "a", 1), ("u", "b", 0.9), ("u", "c", 0))},
        "stock": {"copies": {"file": table("item copies", ("a", 1), ("b", 50))}, "loan_days": 3},
        "policies": {"baseline": "none", "skip": lambda candidates, stock: candidates[1:]},
        "days": 400,
    }
    assert "depends on choice.sensitivity: skip leads at 0; baseline leads at 40" in told(
        one_item(keys | {"sweep": {"choice.sensitivity": [0, 40]}})
    )
    assert "does not depend on choice.sensitivity" in told(one_item(keys | {"sweep": {"choice.sensitivity": [0, 1]}}))


def test_sweeps_get_their_figures_and_plot_redraws_them(shelfsim, here):
    sweep = {"policies.a.alpha": [0, 1], "policies.a.c": [0.2, 0.6], "policies.b.beta": [0.6, 1.0, None]}
    settings = dict(matplotlib.rcParams)
    results = simulation.run(
        world({"policies": {"a": BUILT_IN["thesis"], "b": BUILT_IN["tail"]}, "sweep": sweep}), out="out"
    )
    assert dict(matplotlib.rcParams) == settings
    curves = simulation.figures.depletion(results, "policies.b.beta")
    assert [text.get_text() for text in curves.legends[0].get_texts()] == ["β = 0.6", "β = 1", "β = none"]
    shown = simulation.figures.heat_map(results).axes[1].images[0].get_array()
    assert shown.T.ravel().tolist() == results.summary.query("policy == 'a'")["value"].tolist()
    names = ["depletion", "tradeoff", "heatmap", "beta", "depletion_alpha", "depletion_c", "depletion_beta"]
    images = {name: (here / f"out/{name}.png").read_bytes() for name in names}
    (here / "out/beta.png").unlink()
    assert shelfsim("plot", "out")[0] == 0
    assert images == {name: (here / f"out/{name}.png").read_bytes() for name in names}
    assert shelfsim("plot", ".")[0] == 2


@pytest.mark.filterwarnings("error:Glyph")
def test_users_text_stays_text(tmp_path):
    results = simulation.run(awkward(), out=tmp_path / "run")
    loaded = simulation.load(tmp_path / "run")
    assert loaded.runs["policy"].unique().tolist() == ["=1+1", "<b>$5 & $6", "NA", "_千"]
    assert set(loaded.events["item"]) <= set(AWKWARD) and loaded.stock.equals(results.stock)
    chart = simulation.figures.depletion(loaded)
    assert "_" in chart.legends[0].get_texts()[3].get_text()
    assert not any(text.get_parse_math() for text in chart.legends[0].get_texts())
    assert "<b>" not in (tmp_path / "run/report.html").read_text("utf-8") + results._repr_html_()

    study = simulation.plan(awkward(), {"plan.budget": 40}, out=tmp_path / "plan")
    for path in [*tmp_path.glob("*/*.csv")]:
        with path.open(encoding="utf-8-sig") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "-7,"))]
    again = simulation.plan(
        awkward(), {"plan.budget": 40, "stock.copies": {"file": tmp_path / "plan/plan.csv"}}
    ).tables["plan"]
    assert set(again["item"]) == set(study.tables["plan"]["item"]) == set(AWKWARD) and not again["change"].any()


def test_a_character_that_no_font_has_is_given_by_its_code():
    assert legible("a\U000f0000") == "a[U+F0000]"


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_in_a_browser(tmp_path, width):
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs chromium on the path, or CHROMIUM set")
    simulation.run(awkward(), out=tmp_path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": width, "height": 800})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
        assert page.locator("b, script").count() == 0
        assert page.locator(".findings p").first.inner_text().startswith("<b>$5 & $6 serves")
        assert page.locator(".findings").bounding_box()["y"] < 200
        assert page.locator("h2").all_inner_texts()[-2:] == ["The items that run out most", "Assumptions"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"arrivals.per_day": 1e-6},
        {"stock.copies": 0},
        {"policies": BUILT_IN, "bound": True, "choice.model": "sample", "warmup_days": 10},
        {"sweep": {"days": [5, 10], "warmup_days": [0, 2]}},
        {"sweep": {"arrivals.weekdays": [[1] * 7, [1, 2, 3, 4, 5, 6, 7]], "stock.when_out": ["lost", "wait"]}},
        {"sweep": {"policies.hide": ["dual", {"name": "balance"}], "replications": [1, 3]}},
        {"sweep": {"policies.baseline.hide_out_of_stock": [True, False], "candidates": [2, 8]}},
        {"sweep": {"direct": [None, {"share": 0.5}]}},
        {"sweep": {"stock.loan_days": [None, 3], "arrivals.surges": [[], [{"start_day": 1, "days": 2, "factor": 2}]]}},
        {"policies": {"t": BUILT_IN["tail"]}, "sweep": {"policies.t.beta": [0.7, float("inf")]}},
        {"policies": {"baseline": "none", "t": BUILT_IN["thesis"]}, "sweep": {"relevant.top": [1, 9], "seed": [1, 2]}},
    ],
    ids=str,
)
def test_odd_experiments_are_reported_and_load_again(shelfsim, here, keys):
    config = saved(world({"replications": 2} | keys), here)
    status, printed = shelfsim("run", "--out", "out", "--set", "list_length=2", config)
    assert status == 0 and "nan" not in printed.lower(), printed
    assert simulation.load("out").runs.equals(simulation.run("out/config.yaml").runs)
