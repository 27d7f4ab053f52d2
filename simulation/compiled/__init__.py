"""Compiled functions, and the data that they share with Python. numba and NumPy are imported on first use."""

from simulation.compiled.kernels import Kernel, kernel
from simulation.compiled.structs import (
    ArrayOf,
    Flags,
    Floats,
    FloatTable,
    Int32,
    Int32s,
    Ints,
    Places,
    Record,
    Singles,
    Slots,
    Struct,
)

__all__ = [
    "ArrayOf", "Flags", "FloatTable", "Floats", "Int32", "Int32s", "Ints", "Kernel", "Places", "Record", "Singles",
    "Slots", "Struct", "kernel",
]  # fmt: skip
