"""A results folder: one writer at a time, whole files only, and nothing destroyed that is not ours."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from simulation.errors import InputError
from simulation.results.manifest import NAME, Manifest, file_hash

LOCK = ".shelfsim.lock"
# Holds finished runs until the tables are written, and each file until it is whole.
SCRATCH = ".shelfsim-progress"


class Occupied(InputError):
    """The folder holds something else, so a default one moves on to a sibling."""


@dataclass(frozen=True)
class Destination:
    path: Path
    overwrite: bool = False
    numbered: bool = False
    """Whether a numbered sibling will do."""


class Folder:
    def __init__(self, path: Path, manifest: Manifest, replaced: Manifest | None = None) -> None:
        self.path, self.manifest, self._replaced = path, manifest, replaced
        self._scratch = path / SCRATCH
        self._checkpoints = self._scratch / manifest.fingerprint()

    @property
    def replaces_complete_results(self) -> bool:
        return self._replaced is not None and self._replaced.complete

    def reserve(self) -> Path:
        """Where to keep finished runs. Results that are to be replaced stay whole meanwhile."""
        if self._replaced is None:
            self._save_manifest()
        self._checkpoints.mkdir(parents=True, exist_ok=True)
        return self._checkpoints

    def begin(self) -> None:
        """Clear what is to be replaced. Call this only once the new results are in hand."""
        if old := self._replaced:
            old.complete = False
            self._replace(NAME, lambda path: path.write_bytes(old.as_bytes()))
            for name in old.files:
                (self.path / name).unlink(missing_ok=True)
            self._replaced = None
        for stale in set(self._scratch.glob("*")) - {self._checkpoints}:
            if stale.is_dir():
                shutil.rmtree(stale)
            else:
                stale.unlink()
        # Until each is written again, no file counts: tables from two attempts must not load together.
        self.manifest.files, self.manifest.complete = dict.fromkeys(self.manifest.files), False
        self._save_manifest()

    def write(self, name: str, content: bytes | Callable[[Path], object]) -> None:
        """Put a whole file in place. The manifest owns it first, in case we are killed in between."""
        self.manifest.files[name] = None
        self._save_manifest()
        self._replace(name, content if callable(content) else lambda path: path.write_bytes(content))
        self.manifest.files[name] = file_hash(self.path / name)

    def finish(self, complete: bool = True) -> None:
        self.manifest.complete = complete
        self._save_manifest()
        if complete:
            shutil.rmtree(self._checkpoints, ignore_errors=True)
            with suppress(OSError):  # It may hold the finished runs of a stopped --overwrite.
                self._scratch.rmdir()

    def _save_manifest(self) -> None:
        self._replace(NAME, lambda path: path.write_bytes(self.manifest.as_bytes()))

    def _replace(self, name: str, write: Callable[[Path], object]) -> None:
        self._scratch.mkdir(exist_ok=True)
        partial = self._scratch / f"partial-{name}"
        write(partial)
        partial.replace(self.path / name)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the folder, and leave no trace of one that nothing was written to."""
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    lock = FileLock(path / LOCK)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another shelfsim command is writing to {path}. Wait for it, or give another --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {path}: {error.strerror}. Give a folder that is writable with --out."
        ) from None
    try:
        yield
    finally:
        lock.release()
        if made and not (path / NAME).exists():
            with suppress(OSError):
                (path / LOCK).unlink(missing_ok=True)
                for folder in made:
                    folder.rmdir()


@contextmanager
def claimed(
    destination: Destination,
    wanted: Manifest,
    names: Collection[str],
    needed: Collection[Path],
    say: Callable[[str], None],
) -> Iterator[Folder]:
    """A folder for the `wanted` results, which may use these file `names` and must spare the `needed` inputs."""
    for number in count(1):
        path = destination.path if number == 1 else destination.path.with_name(f"{destination.path.name}-{number}")
        try:
            _folder(path, wanted, names, needed, destination.overwrite)
        except Occupied as reason:
            if not destination.numbered:
                raise InputError(f"{reason.args[0]} {reason.args[1]}") from None
            if number == 1:
                say(f"{reason.args[0]} Using a numbered folder beside it.")
            continue
        with locked(path):
            try:
                folder = _folder(path, wanted, names, needed, destination.overwrite)  # It may have changed since.
            except Occupied as reason:
                raise InputError(f"{reason.args[0]} {reason.args[1]}") from None
            yield folder
        return


def edited_files(path: Path, manifest: Manifest) -> list[str]:
    """Our files that someone has changed since."""
    present = {name: digest for name, digest in manifest.files.items() if digest and (path / name).is_file()}
    return [name for name, digest in present.items() if file_hash(path / name) != digest]


def _folder(path: Path, wanted: Manifest, names: Collection[str], needed: Collection[Path], overwrite: bool) -> Folder:
    if path.exists() and not path.is_dir():
        raise Occupied(f"{path} is a file.", "Give a folder with --out.")
    old = Manifest.read(path)
    ours = {*old.files, NAME} if old else set()
    if foreign := [name for name in (*names, NAME) if name not in ours and (path / name).exists()]:
        raise Occupied(f"{path} holds {', '.join(foreign)}, which shelfsim did not write.", "Give another --out.")
    if old is None or not (old.files or any((path / SCRATCH).rglob("*.npz"))):  # There is nothing to lose.
        return Folder(path, wanted)
    changes = wanted.changes_since(old) + [f"{name} was edited" for name in edited_files(path, old)]
    if not changes and not (overwrite and old.complete):
        old.complete = old.complete and all((path / name).exists() for name in old.files)
        return Folder(path, old)
    if spared := [name for name in old.files if (path / name).resolve() in needed]:
        raise Occupied(f"{path} holds {', '.join(spared)}, which this command reads.", "Give another --out.")
    if overwrite:
        return Folder(path, wanted, replaced=old)
    listed = "; ".join(changes[:5]) + (f"; and {len(changes) - 5} more" if len(changes) > 5 else "")
    raise Occupied(f"{path} holds other results: {listed}.", "Give another --out, or --overwrite to replace them.")
