"""The one reader, for every table that users bring."""

from simulation.tables.reader import TableReader, read_table
from simulation.tables.table import Table

__all__ = ["Table", "TableReader", "read_table"]
