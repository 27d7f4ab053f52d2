"""What the commands print."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from numba.core import event

from simulation.report import cases as pick
from simulation.report.findings import findings
from simulation.results.results import Results
from simulation.terminal import printable, table_text

SHORT_NAMES = {"first_choice_available": "first_choice"}


class _FirstCompile(event.Listener):
    told = False

    def on_start(self, event: Any) -> None:
        if not self.told:
            self.told = True
            print("\rCompiling; this happens once, and takes under a minute.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def compiling_notice() -> Iterator[None]:
    with event.install_listener("numba:compile", _FirstCompile()):
        yield


def show(outcome: Any) -> None:
    """A table, the findings and where the report is, for the results of a run or of a study."""
    if isinstance(outcome, Results):
        table = outcome.headline()
        for key in outcome.keys:
            table[key] = [pick.value_name(value) if pd.notna(value) else "" for value in table[key]]
        table.columns = [pick.key_name(name) if name in outcome.keys else SHORT_NAMES.get(name, name) for name in table]
        lines = findings(outcome) + [note for note in outcome.notes if "bound" in note]
        if len(table) < len(outcome.summary):
            lines.append(f"The table has {len(table)} leading rows of {len(outcome.summary):,}; summary.csv has all.")
    else:
        table, lines = outcome.headline, outcome.findings
    print()
    if len(table):
        print(table_text(table, float_format="{:.4f}".format), end="\n\n")
    for line in map(printable, lines):
        print(textwrap.fill(line, min(shutil.get_terminal_size().columns, 110)) if sys.stdout.isatty() else line)
    print(f"\nReport: {outcome.folder / 'report.html'}")
