"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from simulation.terminal import printable


class _Printable(Exception):
    """Messages quote users' ids and files, and end up in a terminal."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(_Printable, ValueError):
    """A mistake in a config, a file or an argument. The command line prints it and exits 2."""


class RunError(_Printable, RuntimeError):
    """Runs failed. `results` holds those that finished, if any did."""

    results: Any = None


class PolicyError(RunError):
    """A user's policy raised an exception or returned a list that cannot be shown."""


def suggest(wrong: str, options: Iterable[str]) -> str:
    """A sentence that offers the nearest of `options`, and lists them."""
    options = list(options)
    nearest = get_close_matches(wrong.lower(), options, n=1)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Choose from: {', '.join(options)}."
