"""A spreadsheet runs text that starts like a formula, so shelfsim's CSV files put an apostrophe before it.

Text that already looks so guarded gets one too, which lets a reader always take exactly one off.
"""

RISKY = r"^('*[=+\-@\t\r])"
GUARDED = f"^'{RISKY[1:]}"
