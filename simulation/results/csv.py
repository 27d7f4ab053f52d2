"""CSV files in which text stays text, in a spreadsheet and when read back."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from simulation.formulas import GUARDED, RISKY


def csv_bytes(table: pd.DataFrame) -> bytes:
    texts = [name for name in table.columns if pd.api.types.is_string_dtype(table[name].dropna())]
    guarded = table.assign(
        **{name: table[name].astype("string").str.replace(RISKY, r"'\1", regex=True) for name in texts}
    )
    text = guarded.to_csv(index=False, lineterminator="\n")
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def read_csv(path: Path, dtypes: Mapping[str, str]) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict(dtypes), keep_default_na=False, na_values=[""])
    for name in table.columns:
        if pd.api.types.is_string_dtype(table[name].dropna()):
            table[name] = table[name].str.replace(GUARDED, r"\1", regex=True)
    return table
