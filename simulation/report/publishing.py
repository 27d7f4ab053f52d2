"""Draw a run's figures and write its report."""

import os
from collections.abc import Sequence

import pandas as pd

from simulation.errors import InputError
from simulation.report import cases as pick
from simulation.report.assumptions import assumptions
from simulation.report.findings import findings
from simulation.report.names import figure_files
from simulation.report.page import Exhibit, Page, with_interval
from simulation.results.folder import Folder, locked
from simulation.results.manifest import Manifest
from simulation.results.results import Results
from simulation.results.storage import load

MOST_ROWS = 30
COLUMNS = {
    "served_share": ("Served share", ".1%"),
    "fill_rate": ("Fill rate", ".1%"),
    "direct_fill_rate": ("Direct fill rate", ".1%"),
    "ndcg": ("NDCG", ".3f"),
    "tail_share": ("Tail share", ".1%"),
    "value": ("Value", ".4f"),
    "bound_share": ("Share of bound", ".1%"),
}
CAPTIONS = {
    "depletion": (
        "How the shelves drain",
        "Means over the replications, for the items most in demand. Grey is the warm-up, and amber a surge.",
    ),
    "tradeoff": (
        "Relevance against availability",
        "Bars are 95% intervals. Faint points are a policy's other settings.",
    ),
    "heat_map": ("α and c", "Other swept keys are held at their best."),
    "sweep": ("The effect", "Bands are 95% intervals. A flat line is a policy that the key does not affect."),
}


def report_files(keys: Sequence[str]) -> list[str]:
    return [*figure_files(keys), "report.html"]


def publish(results: Results, folder: Folder) -> None:
    from simulation.report import figures  # matplotlib is slow to import, and a run without a folder needs none.

    exhibits = [_comparison(results)]
    cases = pick.main_world(results)
    for name, (function, argument) in figure_files(results.keys).items():
        if function == "heat_map" and argument not in cases["policy"].to_numpy():
            continue  # Its runs failed.
        draw = getattr(figures, function)
        image = (draw(results) if argument is None else draw(results, argument)).png()
        folder.write(name, image)
        heading, caption = CAPTIONS[function]
        if argument in results.keys:
            heading += f" {'of' if function == 'sweep' else 'at each'} {pick.key_name(argument)}"
        exhibits.append(Exhibit(heading, caption, image))
    page = Page(
        "What the recommender does to the stock",
        findings(results),
        exhibits + _shortages(results),
        list(assumptions(results.config)),
        results.notes,
    )
    folder.write("report.html", page.html().encode())


def replot(path: str | os.PathLike[str]) -> Results:
    """Draw the figures and the report again, from stored results."""
    results = load(path)
    assert results.folder is not None
    with locked(results.folder):
        manifest = Manifest.read(results.folder)
        assert manifest is not None
        for name in report_files(results.keys):
            if name not in manifest.files and (results.folder / name).exists():
                raise InputError(f"{path} holds {name}, which shelfsim did not write. Move it away first.")
        folder = Folder(results.folder, manifest)
        publish(results, folder)
        folder.finish(manifest.complete)
    return results


def _comparison(results: Results) -> Exhibit:
    shown = results.summary.loc[results.leading(MOST_ROWS)]
    metrics = {name: column for name, column in COLUMNS.items() if name in shown and shown[name].notna().any()}
    metrics |= {name: (f"Mean {name[6:]} shown", ".4g") for name in results.metrics if name.startswith("shown_")}
    metrics |= {name: (name, ".4g") for name in results.config.get("metrics", ())}
    rows = []
    for _, case in shown.iterrows():
        row = {"Policy": pick.case_name(results, case)} | {
            key: pick.value_name(case[key]) for key in pick.shared_keys(results)
        }
        row |= {title: _cell(case, name, form) for name, (title, form) in metrics.items()}
        paired = pick.rows_of(results, results.comparison, case)
        rows.append(row | {"Value less baseline": _cell(paired.iloc[0], "value", "+.4f") if len(paired) else ""})
    caption = (
        "Means ± 95% intervals; the last column is paired by customer. Served share is demand served at once, over what"
        " full lists would draw. Fill rate ignores demand that a short list never raised. Value is the gain served per"
        " visit."
    )
    if len(shown) < len(results.summary):
        caption += f" These are {len(shown)} leading rows of {len(results.summary):,}; summary.csv has all."
    return Exhibit("The comparison", caption, pd.DataFrame(rows))


def _cell(case: pd.Series, metric: str, form: str) -> str:
    return with_interval(case[metric], case[f"{metric}_low"], case[f"{metric}_high"], form)


def _shortages(results: Results) -> list[Exhibit]:
    cases = pick.main_world(results)
    base = pd.concat([cases[cases["policy"] == results.baseline], cases]).iloc[0]
    items = pick.rows_of(results, results.items, base)
    table = pd.DataFrame(
        {
            "Item": [
                item if pd.isna(title) else f"{title} [{item}]"
                for item, title in zip(items["item"], items["title"], strict=True)
            ],
            **{name.capitalize(): items[name].map("{:,}".format).to_list() for name in ("copies", "demands", "missed")},
            "Shelf empty": items["empty_share"].map("{:.0%}".format).to_list(),
        }
    )
    caption = (
        f"Under {pick.case_name(results, base)}, in the first replication. Missed demands were not served at once."
    )
    return [Exhibit("The items that run out most", caption if len(table) else "None ran out.", table)]
