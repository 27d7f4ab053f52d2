import sys

from simulation.cli import command

sys.exit(command())
