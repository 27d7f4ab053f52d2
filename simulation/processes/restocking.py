"""Orders on a schedule. Those that follow a demand at once are placed in `engine.demands`."""

from simulation.engine.controls import Controls
from simulation.engine.parts import Process


def scheduled_deliveries(sim: Controls) -> Process:
    restock = sim.scenario.config.stock.restock
    if restock is None or restock.every_days is None:
        return
    if restock.quantity:  # The opening stock stands for the first batch.
        yield sim.wait(restock.every_days)
    while not sim.has_ended:
        sim.review()
        yield sim.wait(restock.every_days)
