"""Match the ids of one table to those of another."""

import numpy as np
from numpy.typing import NDArray

from simulation.errors import InputError

# Under this share of the smaller side, two lists of ids are taken to be about different things.
LEAST_MATCH = 0.1


def places(ids: NDArray[np.object_], among: NDArray[np.object_]) -> NDArray[np.int32]:
    """The position of each id in `among`, or -1."""
    index = dict(zip(among.tolist(), range(len(among)), strict=True))
    return np.fromiter((index.get(one, -1) for one in ids.tolist()), np.int32, len(ids))


def join(ids: NDArray[np.object_], among: NDArray[np.object_], name: str, what: str, other: str) -> NDArray[np.int32]:
    """`places`, but an error with examples where the ids plainly fail to join."""
    found = places(ids, among)
    matched = int((found >= 0).sum())
    strays = ids[found < 0]
    unused = np.delete(among, found[found >= 0])
    respelt = {_loosely(one): one for one in unused.tolist()} if len(strays) else {}
    twins = [(one, respelt[_loosely(one)]) for one in strays.tolist() if _loosely(one) in respelt]
    if matched < LEAST_MATCH * min(len(ids), len(among)) or len(twins) > max(2, len(strays) / 2):
        ours, theirs = zip(*twins[:3], strict=True) if twins else (strays[:3], unused[:3])
        plural = "copies" if what == "copy" else f"{what}s"
        raise InputError(
            f"{name}: only {matched:,} of its {len(ids):,} {plural} are in {other}. It has ids such as "
            f"{', '.join(map(repr, ours))}, where {other} has {', '.join(map(repr, theirs))}. "
            f"Ids are text, so they must be spelt alike; or name another column with columns: {{{what}: NAME}}."
        )
    return found


def _loosely(one: str) -> str:
    """An id without what spreadsheets do to ids: case, leading zeros and a trailing .0."""
    return one.casefold().removesuffix(".0").lstrip("0")
