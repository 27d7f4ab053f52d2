"""A file for each choice model: how a list becomes demands. `simulation.config.registry` lists them."""
