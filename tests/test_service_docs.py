"""The programs in docs/service.md, run as they stand there."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from runpy import run_path

import pytest

from simulation import InputError, Service
from tests.test_docs import BLOCK, stand_ins
from tests.worlds import ROOT

SERVE = """
from werkzeug.serving import make_server
from app import create_app
server = make_server("127.0.0.1", 0, create_app(), threaded=True)
print(server.port, flush=True)
server.serve_forever()
"""
BORROW = """
import sys
from shared import SharedService
from simulation import InputError
shared, served = SharedService(), 0
for visit in range(60):
    user = f"{sys.argv[1]}{visit}"
    try:
        shared.call("record", kind="served", item=(shared.call("rank", user=user) or ["i00"])[0], user=user)
        served += 1
    except InputError:
        pass
    if visit == 5:
        shared.save()
print(served)
"""


@pytest.fixture
def programs(here):
    stand_ins(here)
    for _, _, title, text in BLOCK.findall((ROOT / "docs/service.md").read_text("utf-8")):
        if title:
            (here / title).write_text(text, "utf-8")


@contextmanager
def served():
    """Run the app on a free port of this machine, and stop it as Ctrl-C would."""
    with subprocess.Popen([sys.executable, "-c", SERVE], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:

        def post(path, body):
            connection = HTTPConnection("127.0.0.1", port, timeout=120)
            try:
                connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
                response = connection.getresponse()
                return response.status, json.load(response)
            finally:
                connection.close()

        try:
            port = int(server.stdout.readline())
            yield post
        finally:
            server.send_signal(signal.SIGINT)


@pytest.mark.slow
def test_the_web_app_serves_four_threads_and_outlives_a_restart(programs):
    with served() as post:
        assert post("/stock", {"i03": 0, "new": 300}) == (200, {"new": ["new"]})
        assert len(post("/rank", {})[1]["items"]) == 10

        def borrow(number):
            shown = post("/rank", {"user": f"s{number}", "scores": {"i03": 4.2, "new": 3.9}})
            return shown, post("/events", {"kind": "served", "item": "new", "user": f"s{number}"})

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(borrow, range(299))) == [((200, {"items": ["new"]}), (200, {}))] * 299
        status, answer = post("/events", {"kind": "served", "item": "i03"})
        assert status == 400 and "has 0" in answer["error"]
    with served() as post:
        assert [post("/rank", {"user": user, "scores": {"new": 1}})[1]["items"] for user in ("s7", "u1")] == [
            [],
            ["new"],
        ]
        assert [post("/events", {"kind": "served", "item": "new"})[0] for _ in range(2)] == [200, 400]


@pytest.mark.slow
def test_processes_that_share_a_log_lend_each_copy_once(programs):
    Service("shop.yaml").save("shop.state")
    workers = [subprocess.Popen([sys.executable, "-c", BORROW, name], stdout=subprocess.PIPE) for name in "ab"]
    assert sum(int(worker.communicate()[0]) for worker in workers) == 15 * 3
    late = run_path("shared.py")["SharedService"]()
    assert late.applied > 0 and late.call("rank", user="c") == []
    assert sum(late.service.stock.on_loan.values()) == 15 * 3


def test_services_that_share_a_log_give_the_same_lists(programs):
    Service("shop.yaml", overrides={"policies": {"dual": {"step": 0.3}}}).save("shop.state")
    shared, alone = run_path("shared.py")["SharedService"], Service.load("shop.state")
    pair = [shared(), shared()]
    for visit in range(30):
        user, one = f"u{visit % 12}", pair[visit % 3 % 2]
        shown = one.call("rank", user=user)
        assert shown == alone.rank(user, time=one.service.time)
        one.call("record", kind="served", item=shown[0], user=user)
        alone.record("served", shown[0], user, time=one.service.time)
        if visit == 10:
            with pytest.raises(InputError, match="no event"):
                one.call("record", kind="sold", item="i01")
            pair[1].save()
            pair[0] = shared()


def test_the_policy_with_state_is_saved(programs):
    service = Service("shop.yaml", overrides={"policies": {"mine": "rotation:LeastShownFirst"}})
    first = service.rank("u1")
    service.save("shop.state")
    assert Service.load("shop.state").rank("u1") == service.rank("u1") != first
