"""The simulator's policies in a live service."""

from simulation.service.service import Service

__all__ = ["Service"]
