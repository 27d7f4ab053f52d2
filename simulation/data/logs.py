"""Read `data.log`, and name the item of each loan that is recorded by its copy."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simulation.config import Config
from simulation.config.data import Data, Reading
from simulation.data.joins import join
from simulation.tables import Table, forms, read_table


def main_file(data: Data) -> Reading:
    """`data.columns` must be found in the main table, but for those that may be in another."""
    elsewhere = ("title", "copy", "branch", "price")
    return Reading(columns={name: column for name, column in data.columns.items() if name not in elsewhere})


def read_log_table(config: Config, form: forms.Form) -> Table:
    """Where the log has only copies, the stock file says which item each is."""
    data, copies, options = config.data, config.stock.copies, main_file(config.data)
    stock = None if copies.file is None else read_table(copies.file, forms.STOCK, "stock.copies.file", data, copies)
    if stock is None or "copy" not in stock.columns:
        return read_table(data.log, form, "data.log", data, options)
    options.columns.pop("item", None)
    data = data.model_copy(update={"columns": {"copy": stock.headers["copy"]} | data.columns})
    table = read_table(data.log, replace(form, may_be_absent=(*form.may_be_absent, "item")), "data.log", data, options)
    if "item" not in table.columns:
        if "copy" not in table.columns:
            return read_table(data.log, form, "data.log", config.data, main_file(config.data))
        _add_items(table, stock)
    return table


def _add_items(table: Table, stock: Table) -> None:
    # The last entry of each array serves a copy that is blank or unknown.
    item_of = np.full(len(stock.ids["copy"]) + 1, -1, np.int32)
    listed = stock["copy"] >= 0
    item_of[stock["copy"][listed]] = stock["item"][listed]
    found = np.append(join(table.ids["copy"], stock.ids["copy"], table.name, "copy", "the stock file"), -1)
    items = item_of[found[table["copy"]]]
    table.keep(items >= 0)
    used, numbers = np.unique(items[items >= 0], return_inverse=True)
    table.ids["item"], table.columns["item"] = stock.ids["item"][used], numbers.astype(np.int32)
    name, other = Path(table.name).name, Path(stock.name).name
    table.notes.append(f"{name}: its copies are of {len(used):,} items, by '{stock.headers['item']}' in {other}.")
    if unknown := int((items < 0).sum()):
        table.notes.append(f"{name}: skipped {unknown:,} rows whose copy has no item in {other}.")
