"""A live service: what a request costs, how long one waits while `priced` plans, and a year against the simulator."""

import time
from functools import partial
from itertools import cycle, islice

import numpy as np

import simulation
from benchmarks.timing import empty_timeouts, row, seconds, side_by_side

TIMEOUTS, REQUESTS = 200_000, 10_000
POLICIES = {
    "hide": {"name": "none", "hide_out_of_stock": True},
    "stock-aware": {"name": "constrained", "pressure": "stock"},
    "dual": "dual",
    "priced": "priced",
}
SHOPS = {"lent": {}, "sold": {"stock": {"copies": 20}}}


def requests_for(service):
    """Strangers, each with 100 scores in no order."""
    rng, items = np.random.default_rng(0), list(service.stock.shelf)
    return [
        (
            f"stranger {at}",
            dict(zip(rng.choice(items, 100, False).tolist(), rng.uniform(3, 5, 100).tolist(), strict=True)),
        )
        for at in range(200)
    ]


def request_costs(config, label):
    service = simulation.Service(config, label, background=False)
    requests = requests_for(service)

    def with_scores():
        for user, scores in islice(cycle(requests), REQUESTS):
            service.rank(user, 1.0, scores=scores)

    def from_table():
        for _ in range(REQUESTS):
            service.rank("1", 1.0)

    def lend():
        for _ in range(REQUESTS // 2):
            service.record("served", item, "2", 1.0)
            service.record("returned", item, "2", 1.0)

    item = service.rank("2")[0]
    works = {"empty": partial(empty_timeouts, TIMEOUTS), "scores": with_scores, "table": from_table, "record": lend}
    times = side_by_side(works)
    empty = times.pop("empty") / TIMEOUTS
    row(
        label,
        *(f"{name}: {t / REQUESTS * 1e6:.1f} µs, {t / REQUESTS / empty:.0f} timeouts" for name, t in times.items()),
    )


def waits(config, name, pause):
    """Requests come `pause` seconds apart while a change of stock is planned for."""
    service = simulation.Service(config, "priced")
    requests, item, plans, longest = cycle(requests_for(service)), service.rank("1")[0], [], []
    for day in range(1, 6):
        service.record("delivered", item, time=day, copies=100)
        plans.append(seconds(service.wait))
        service.record("delivered", item, time=day + 0.5, copies=100)
        delays, due = [], time.perf_counter()
        while not delays or service.is_planning:
            user, scores = next(requests)
            service.rank(user, scores=scores)
            delays.append(time.perf_counter() - due)
            due = time.perf_counter() + pause
            if pause:
                time.sleep(pause)
        longest.append(max(delays))
    plan = np.median(plans)
    row(
        f"{name}, a request every {pause * 1e3:g} ms",
        f"replan {plan:.2f} s",
        f"longest wait in each of five: {', '.join(f'{each * 1e3:.1f}' for each in longest)} ms",
        f"1/{plan / max(longest):.0f} of a replan",
    )


def year(config, name, path):
    """Feed a service a run's events, with a restart at six random visits."""
    config = config | {"days": 365, "lists": True, "arrivals": {"per_day": 300}}
    sim, script = simulation.Simulation(config, "priced"), []
    sim.add_observer(script.append)
    while visit := sim.next_visit():
        script.append((visit.user, visit.time))
    lists = sim.lists().groupby("visit")["item"].agg(list).to_dict()
    service, visits, same = simulation.Service(config, "priced", background=False), 0, 0
    stops, saves, loads = set(np.random.default_rng(0).integers(len(lists), size=6).tolist()), [], []
    for step in script:
        if len(step) > 2:
            service.record(step.kind, step.item, step.user, step.time, step.copies)
            continue
        if visits in stops:
            saves.append(seconds(partial(service.save, path)))
            start, service = time.perf_counter(), simulation.Service.load(path)
            loads.append(time.perf_counter() - start)
        same += service.rank(*step) == lists.get(visits, [])
        visits += 1
    size = f"{path.stat().st_size / 1e6:.0f} MB"
    row(
        f"a year, {name}",
        f"{same:,} of {visits:,} lists",
        f"save {np.median(saves):.2f} s",
        f"load {np.median(loads):.2f} s",
        size,
    )


def main(inputs):
    config = inputs.reference({"policies": POLICIES})
    for label in POLICIES:
        request_costs(config, label)
    for name, keys in SHOPS.items():
        for pause in (0.001, 0):
            waits(config | keys, name, pause)
        year(config | keys, name, inputs.scratch / "service.state")
