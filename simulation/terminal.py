"""Users' text on its way to a terminal, which would obey the control characters in it."""

import re
from typing import Any

# The C0 and C1 controls but tab and line feed, and the marks that reorder a line.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With each control character spelled out, as Python would write it."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def table_text(table: Any, **options: Any) -> str:
    """A pandas frame in columns. Cells are spelled out first, so that the columns line up."""
    cells = table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell, na_action="ignore")
    return cells.rename(columns=printable).to_string(index=False, na_rep="", **options)
