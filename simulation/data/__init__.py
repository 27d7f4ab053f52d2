"""From the `data` section to a Dataset."""
