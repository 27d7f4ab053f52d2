"""Deliveries on a schedule. Orders at a reorder point follow from demands, in `engine.demands`."""

import numpy as np

from simulation.engine.controls import Controls
from simulation.engine.parts import Process


def scheduled_deliveries(sim: Controls) -> Process:
    restock, stock = sim.scenario.config.stock.restock, sim.stock
    if restock is None or restock.every_days is None:
        return
    copies = stock.copies.to_numpy()
    while True:
        yield sim.wait(restock.every_days)
        if sim.has_ended:
            return
        top_up = np.maximum(copies - stock.shelf.to_numpy() + stock.waiting.to_numpy(), 0)
        sim.deliver_all(np.where((copies > 0) & sim.released, restock.quantity or top_up, 0))
