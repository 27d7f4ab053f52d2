"""The one reader, for every table that users bring."""

from simulation.tables.reader import Table, TableReader, read_table

__all__ = ["Table", "TableReader", "read_table"]
