"""What is compiled, and when."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.worlds import ROOT

SCRIPT = """
import sys
import pandas as pd
from numba.core import event

import simulation

scores = pd.DataFrame({"user": "u", "item": ["a", "b"], "score": [2, 1]})
with event.install_recorder("numba:run_pass") as recorder:
    simulation.run({"data": {"scores": scores}, "checks": False, "policies": {name: {} for name in sys.argv[1:]}})
print(*{found.data["module"] for _, found in recorder.buffer if found.data["module"].startswith("simulation")})
"""


@pytest.mark.slow
def test_only_what_is_used_or_edited_is_compiled(tmp_path):
    shutil.copytree(ROOT / "simulation", tmp_path / "simulation", ignore=shutil.ignore_patterns("__pycache__"))

    def compiled(*policies):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT, *policies], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    first = compiled("dual", "shuffle")
    parts = {module.removeprefix("simulation.") for module in first if ".policies." in module or ".choice." in module}
    assert parts == {"policies.dual", "policies.shuffle", "choice.accumulate", "choice.independent"}
    assert compiled("dual", "shuffle") == set()
    with (tmp_path / "simulation/policies/dual.py").open("a") as file:
        file.write("# An edit.\n")
    assert compiled("dual", "shuffle") == {"simulation.policies.dual"}
