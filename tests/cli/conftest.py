"""Runs each test in an empty folder of its own, with a kernel cache that is not the user's."""

import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from command import pack_table


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZIPFLOW_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def sales():
    """A table of five row groups, packed as t.zf from in.arrow."""
    rows = range(50_000)
    table = pa.table(
        {
            "id": pa.array(rows, pa.int64()),
            "city": pa.array([["Oslo", "Lima", None][row % 3] for row in rows], pa.string_view()),
            "price": pa.array([row * 7919 % 100_003 for row in rows]).cast(pa.decimal128(22, 2)),
        }
    )
    pack_table(table, "--row-group-rows", 10_000)
    return table


@pytest.fixture(scope="session")
def lineitem(tmp_path_factory):
    """The path, less its suffix, of TPC-H lineitem as .parquet and .tbl."""
    folder = tmp_path_factory.mktemp("tpch")
    generator = Path(sys.executable).with_name("tpchgen-cli")
    for kind in ["parquet", "tbl"]:
        subprocess.run([generator, kind, "-s", "0.01", "-T", "lineitem", "-o", folder], check=True)
    return folder / "lineitem"
