"""Stored results that were damaged are refused by name, and what is still good is left alone."""

import json
import shutil

import pytest

import simulation
from simulation import InputError
from tests.test_experiment import contents
from tests.worlds import world

DAMAGE = {
    "lost its last line": lambda data: data[: data.rstrip().rfind(b"\n") + 1],
    "cut in half": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "one bit flipped": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "deleted": None,
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return simulation.run(world({"replications": 3}), out=tmp_path_factory.mktemp("results")).folder


@pytest.fixture
def folder(original, here):
    return shutil.copytree(original, here / "out")


def damage(path, how):
    if DAMAGE[how] is None:
        path.unlink()
    else:
        path.write_bytes(DAMAGE[how](path.read_bytes()))


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("name", ["runs.csv", "config.yaml", "stock.parquet", "items.parquet"])
def test_plot_refuses_a_damaged_table_and_keeps_the_report(name, how, folder, shelfsim):
    damage(folder / name, how)
    before = contents(folder)
    status, printed = shelfsim("plot", folder)
    assert status == 2 and name in printed and contents(folder) == before


@pytest.mark.parametrize("how", DAMAGE)
def test_damaged_events_are_refused_only_when_read(how, folder):
    damage(folder / "events.parquet", how)
    results = simulation.load(folder)
    assert len(results.runs) == 6
    with pytest.raises(InputError, match=r"events\.parquet"):
        _ = results.events


@pytest.mark.parametrize(
    "change",
    [{"files": []}, {"notes": 5}, {"notes": [None]}, {"settings": None}, {"columns": {"run": "?"}}, {"columns": 1}],
    ids=str,
)
def test_a_damaged_manifest_is_refused(change, folder, shelfsim):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    status, printed = shelfsim("plot", folder)
    assert status == 2 and "manifest.json" in printed


def test_overwrite_mends_a_damaged_folder(folder, original):
    damage(folder / "runs.csv", "cut in half")
    simulation.run(world({"replications": 3}), out=folder, overwrite=True)
    assert contents(folder) == contents(original)
