"""python -m benchmarks [PART ...] [--data DIR]. docs/benchmarks.md has the method and the figures."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.inputs import Inputs

PARTS = (
    "visits",
    "commands",
    "paths",
    "sweep",
    "scale",
    "policies",
    "published",
    "findings",
    "studies",
    "replay",
    "recommenders",
    "appetite",
    "service",
    "agents",
    "feedback",
    "truth",
    "reorder",
)

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; the default is all")
parser.add_argument("--data", type=Path, help="a folder with ml-1m/ and online-retail/; else they are generated")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
for part in options.parts or PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        print(f"\n## {part}\n", flush=True)
        import_module(f"benchmarks.{part}").main(Inputs(options.data and options.data.absolute(), Path(scratch)))
