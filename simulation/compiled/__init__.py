"""Compile kernels with numba."""

from simulation.compiled.kernels import kernel

__all__ = ["kernel"]
