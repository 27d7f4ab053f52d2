"""Download and cache the official MovieLens archives (Harper and Konstan, 2015)."""

import os
from pathlib import Path

import pooch

from simulation.errors import InputError

ADDRESS = "https://files.grouplens.org/datasets/movielens/"
# Each archive's SHA-256, its ratings and its titles.
ARCHIVES = {
    "100k": ("50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229", "u.data", "u.item"),
    "1m": ("a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20", "ratings.dat", "movies.dat"),
    "25m": ("8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa", "ratings.csv", "movies.csv"),
}


def fetch(size: str) -> tuple[Path, Path]:
    """The ratings file and the titles file."""
    digest, *files = ARCHIVES[size]
    url = f"{ADDRESS}ml-{size}.zip"
    folder = Path(os.environ.get("SHELFSIM_DATA") or pooch.os_cache("shelfsim") / "data")
    members = [f"ml-{size}/{file}" for file in files]
    unzip = pooch.Unzip(members, extract_dir="movielens")
    try:
        pooch.retrieve(url, f"sha256:{digest}", f"ml-{size}.zip", folder, processor=unzip)
    except (OSError, ValueError) as error:
        cause = "its hash is not the published one" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"data.movielens: could not download {url} ({cause}). "
            f"Download and unpack it yourself, and set data: {{ratings: {members[0]}, items: {members[1]}}}."
        ) from None
    return folder / "movielens" / members[0], folder / "movielens" / members[1]
