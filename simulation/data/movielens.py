"""Download and cache the official MovieLens archives (Harper and Konstan, 2015)."""

import os
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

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
    archive = folder / f"ml-{size}.zip"
    try:
        pooch.retrieve(url, f"sha256:{digest}", archive.name, folder)
    except (OSError, ValueError) as error:
        cause = "its hash is not the published one" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"data.movielens: could not download {url} ({cause}). Download it yourself and save it as {archive},"
            " or set SHELFSIM_DATA to a folder that holds it."
        ) from None
    ratings, titles = (_unpacked(archive, f"ml-{size}/{file}") for file in files)
    return ratings, titles


def _unpacked(archive: Path, member: str) -> Path:
    """The file appears whole or not at all, and one of the wrong size is replaced."""
    path = archive.parent / "movielens" / member
    with zipfile.ZipFile(archive) as opened:
        if not path.is_file() or path.stat().st_size != opened.getinfo(member).file_size:
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=path.parent) as scratch:
                Path(opened.extract(member, scratch)).replace(path)
    return path
