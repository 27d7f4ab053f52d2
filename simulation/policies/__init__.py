"""A file or folder for each policy, with its settings, checks, tuning ranges and kernels.

`simulation.config.registry` lists them. Checking a config imports their files, so these import nothing heavy.
"""

import simulation.config  # noqa: F401  It must begin before any policy does, since it imports them all.
