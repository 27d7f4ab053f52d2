"""A service's saved state."""

import json
import os
import threading
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

from simulation import InputError, PolicyError, Service
from tests.test_service import SCORES, trade
from tests.worlds import ROOT, saved, world

STORED = ROOT / "tests/stored/service-1"


class Rotates:
    """Shows what it has shown least, and breaks ties by chance."""

    def __init__(self, step=1):
        self.step, self.shown = step, Counter()

    def rank(self, candidates, stock):
        items = sorted(candidates, key=lambda item: (self.shown[item], candidates.random.random()))[:3]
        self.shown.update(dict.fromkeys(items, self.step))
        return items


class SavesItself(Rotates):
    def get_state(self):
        return self.shown

    def set_state(self, state):
        self.shown = state


class Reverses:
    def __init__(self, skip=0):
        self.skip = skip

    def rank(self, candidates, stock):
        return candidates[::-1][self.skip :]


def restarted(service, folder, **given):
    service.save(folder / "state")
    return Service.load(folder / "state", **given)


def test_loading_needs_neither_the_config_nor_its_files(tmp_path):
    (tmp_path / "inputs").mkdir()
    config = world({"policies": {"dual": {}}, "stock.copies": {"file": world()["data"]["history"][["item"]]}})
    service = Service(saved(config, tmp_path / "inputs"))
    trade(service, 0, 2)
    service.save(tmp_path / "state", bookmark={"offset": 7})
    for file in (tmp_path / "inputs").iterdir():
        file.unlink()
    loaded = Service.load(tmp_path / "state")
    assert loaded.bookmark == {"offset": 7}
    assert trade(restarted(loaded, tmp_path), 2, 3) == trade(service, 2, 3)


def test_every_kind_of_table_may_be_a_frame_or_several_files(tmp_path):
    scores = world()["data"]["scores"]
    for part, rows in enumerate((scores[:90], scores[90:])):
        rows.to_csv(tmp_path / f"scores-{part}.csv", index=False)
    items = scores[["item"]].drop_duplicates()
    keys = {
        "data.scores": str(tmp_path / "scores-*.csv"),
        "data.items": items.assign(price=range(1, 16), cost=0.5),
        "choice.appetite": scores[["user", "item"]].assign(appetite=0.5),
        "direct": {"file": items.assign(per_day=0.1)},
        "stock.loan_days": {"file": items.assign(days=range(1, 16))},
        "objective": "margin",
        "policies": {"priced": {}},
    }
    service = Service(world(keys), background=False)
    service.update(shelf={"new": 2})
    scores = {user: own | {"new": 0} for user, own in SCORES.items()}
    trade(service, 0, 1, scores=scores)
    assert trade(restarted(service, tmp_path), 1, 1, scores=scores) == trade(service, 1, 1, scores=scores)


@pytest.mark.parametrize(
    "policy", [{"name": SavesItself, "options": {"step": 2}}, {"name": Reverses, "options": {"skip": 1}}]
)
def test_a_policy_of_ones_own_goes_on_where_it_was(policy, tmp_path):
    service = Service(world({"policies": {"mine": policy}, "stock.copies": 99}))
    trade(service, 0, 1)
    assert trade(restarted(service, tmp_path), 1, 2) == trade(service, 1, 2)


def test_a_policy_beside_the_config_is_found_from_any_folder(tmp_path):
    (tmp_path / "mine.py").write_text("def last(candidates, stock):\n    return candidates[-1:]\n")
    service = Service(saved(world({"policies": {"mine": "mine:last"}}), tmp_path))
    assert restarted(service, tmp_path).rank("u0") == service.rank("u0") == [min(SCORES["u0"], key=SCORES["u0"].get)]


def test_code_without_a_name_is_given_again(tmp_path):
    def last(candidates, stock):
        return candidates[-1:]

    service = Service(world({"policies": {"mine": last}, "choice.model": lambda shown, stock: None}))
    with pytest.raises(InputError, match=r"Give it again: Service.load\(path, policy="):
        restarted(service, tmp_path)
    assert restarted(service, tmp_path, policy=last).rank("u0") == service.rank("u0")
    with pytest.raises(InputError, match="runs 'none'"):
        restarted(Service(world(), "hide"), tmp_path, policy=last)


def test_code_that_only_reads_what_it_holds_is_saved(tmp_path):
    class Weighs:
        def __init__(self):
            self.weights, self.lock = pd.Series(SCORES["u1"]), threading.Lock()

        def rank(self, candidates, stock):
            with self.lock:
                return self.weights[list(candidates)].sort_values(kind="stable").index

    for policy in (Weighs, Weighs(), lambda candidates, stock: sorted(candidates, key=SCORES["u1"].get)):
        service = Service(world({"policies": {"mine": policy}, "stock.copies": 99}))
        trade(service, 0, 3)
        assert restarted(service, tmp_path, policy=policy).rank("u0") == service.rank("u0")


def counting():
    calls = []

    def rank(candidates, stock):
        calls.append(1)
        return candidates[len(calls) :]

    return rank


@pytest.mark.parametrize("policy", [Rotates, Rotates(), counting()], ids=["class", "object", "closure"])
def test_state_that_would_be_lost_is_refused(policy, tmp_path):
    service = Service(world({"policies": {"mine": policy}}))
    service.save(tmp_path / "state")
    before = (tmp_path / "state").read_bytes()
    service.rank("u0")
    with pytest.raises(PolicyError, match=r"Policy 'mine' cannot be saved.*get_state"):
        service.save(tmp_path / "state")
    assert (tmp_path / "state").read_bytes() == before


def test_plain_values_come_back_as_they_were(tmp_path):
    service = Service(world(), "hide")
    value = {("a", 1): [None, True, 2**80, float("inf"), "é\n"], 2: {frozenset("b")}, "array": Counter("aab")}
    service.save(tmp_path / "state", [value, np.eye(2, dtype=np.float32), np.int64(3)])
    back, array, number = Service.load(tmp_path / "state").bookmark
    assert (back, number) == (value, 3) and type(back["array"]) is Counter
    assert array.dtype == np.float32 and array.tolist() == [[1, 0], [0, 1]]
    for wrong in (defaultdict(int), np.array([object()]), print):
        with pytest.raises(InputError, match=rf"Cannot save the {type(wrong).__name__} in \['bookmark'\]\['x'\]"):
            service.save(tmp_path / "state", {"x": wrong})


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_save_that_is_cut_short_leaves_the_last_one(error, tmp_path, monkeypatch):
    def fail(_):
        raise error

    service = Service(world(), "hide")
    service.save(tmp_path / "state")
    service.record("served", "i01")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((InputError, KeyboardInterrupt)):
        service.save(tmp_path / "state")
    assert [file.name for file in tmp_path.iterdir()] == ["state"]
    assert Service.load(tmp_path / "state").stock.shelf["i01"] == 2


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "state"
    with pytest.raises(InputError, match="No such file"):
        Service.load(path)
    service = Service(world(), "hide")
    with pytest.raises(InputError, match="Cannot save to"):
        service.save(path / "in no folder")
    service.save(path)
    whole = path.read_bytes()
    at = whole.index(b"i07")
    for damaged in (b"", b"days: 60", whole[: len(whole) // 2], whole[:at] + b"j" + whole[at + 1 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a saved service, or is damaged"):
            Service.load(path)
    later = json.dumps({"format": "shelfsim service", "format_version": 2, "version": "9.0"})
    for state, message in (
        (np.frombuffer(later.encode(), np.uint8), "format 2, from shelfsim 9.0"),
        (np.array([{}]), "not a"),
    ):
        np.savez(tmp_path / "other.npz", state=state)
        with pytest.raises(InputError, match=message):
            Service.load(tmp_path / "other.npz")
