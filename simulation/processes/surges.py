"""An item's appeal rises for a spell. Surges of all traffic are in the timetable of visits."""

from math import prod

from simulation.clock import ticks
from simulation.engine.controls import Controls
from simulation.engine.parts import Process


def surges(sim: Controls) -> Process:
    spells = [
        (surge.item, surge.start_day, surge.start_day + surge.days, surge.factor)
        for surge in sim.scenario.config.arrivals.surges
        if surge.item is not None
    ]
    for day, item in sorted((day, item) for item, start, stop, _ in spells for day in (start, stop)):
        yield sim.wait(until=day)
        active = [
            each for which, start, stop, each in spells if which == item and ticks(start) <= ticks(day) < ticks(stop)
        ]
        sim.set_surge(item, prod(active))
