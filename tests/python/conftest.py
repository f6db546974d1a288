"""Fixtures for the Python package, which the tests import from the path."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import zipflow

# For the command's helpers and its table of every type.
sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))


@pytest.fixture(scope="session")
def gpu():
    problem = zipflow.diagnose().problem
    if problem:
        pytest.skip(problem)
    return "cuda:0"


@pytest.fixture(scope="session")
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture(scope="session")
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def is_small():
    """Whether to spare a sanitizer the large sizes."""
    return "ZIPFLOW_TEST_SMALL" in os.environ


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def run_script(tmp_path):
    """Runs code in a new interpreter, which must end well and in silence, and returns what it printed."""

    def run(code, *flags, timeout=120, **environment):
        # With -S it sees no other package.
        others = environment.pop("PYTHONPATH", "" if "-S" in flags else os.environ.get("PYTHONPATH", ""))
        path = os.pathsep.join(filter(None, [str(Path(zipflow.__file__).parents[1]), others]))
        done = subprocess.run(
            [sys.executable, *flags, "-c", textwrap.dedent(code)],
            cwd=tmp_path,
            env=os.environ | environment | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def trips():
    rows = np.arange(5000)
    zones = pa.array(["north", "south", None]).take(rows % 3)
    return pa.table({"id": rows, "fare": rows % 97 / 4, "zone": zones})


@pytest.fixture
def packed(trips, tmp_path):
    """`trips` in five row groups."""
    zipflow.pack(trips, tmp_path / "trips.zf", row_group_rows=1000)
    with zipflow.open(tmp_path / "trips.zf") as table:
        yield table
