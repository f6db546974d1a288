"""The examples, the demo and the layering check."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from command import BIN, ROOT, ZIPFLOW


def run_script(name, *arguments):
    return subprocess.run(
        [sys.executable, ROOT / "scripts" / name, *arguments], capture_output=True, text=True
    )


def test_example():
    output = subprocess.run([BIN / "pack-and-load"], capture_output=True, text=True, check=True).stdout
    assert "loaded 1000000 rows" in output
    assert f"their sum is {sum(range(1_000_001))}" in output


def test_transfer_example():
    output = subprocess.run([BIN / "transfer-array"], capture_output=True, text=True, check=True).stdout
    assert "sent 8000000 bytes" in output
    assert "1000000 rows came back unchanged" in output


def test_spill_example():
    output = subprocess.run([BIN / "spill-on-failure"], capture_output=True, text=True, check=True).stdout
    assert re.search(r"allocated 128 MiB after compressing [1-9]\d* MiB and moving 0 bytes", output)
    assert output.count("leased 48 MiB") == 4
    if "on cpu" in output:
        rows = 48 * 2**20 // 8
        sums = [sum(range(column * rows, (column + 1) * rows)) for column in range(4)]
        assert re.findall(r"its sum is (\d+)", output) == list(map(str, sums))


def test_c_example():
    output = subprocess.run([BIN / "c-tour"], capture_output=True, text=True, check=True).stdout
    assert f"their sum is {sum(range(2**20 + 1))}" in output
    sizes = dict(re.findall(r"(\w+) 8388608 bytes into (\d+)", output))
    assert list(sizes) == ["packed", "compressed", "spilled"]
    assert all(0 < int(size) < 2**20 for size in sizes.values())
    assert output.count("got them back") == 2


def test_demo():
    result = run_script("demo.py", "--scale", "0.01", "--folder", "demo", "--zipflow", ZIPFLOW)
    assert result.returncode == 0, result.stderr
    assert "60,175 rows. Verified" in result.stdout
    assert "a raw copy" in result.stdout


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("src/format/a.cpp", "base/error.hpp", True),
        ("src/device/a.cpp", "cuda.h", True),
        ("apps/a.cpp", "zipflow/table.hpp", True),
        ("tests/a.cpp", "nvtx3/nvToolsExt.h", True),
        ("tests/a.cpp", "cuda.h", False),
        ("src/base/a.cpp", "format/plan.hpp", False),
        ("src/scan/a.cpp", "spill/pool.hpp", False),
        ("src/base/a.cpp", "../format/plan.hpp", False),
        ("src/unlisted/a.cpp", "base/error.hpp", False),
        ("src/runtime/a.cpp", "cuda_runtime.h", False),
        ("src/api/a.cpp", "arrow/api.h", False),
        ("include/zipflow/a.hpp", "base/error.hpp", False),
        ("apps/a.cpp", "base/error.hpp", False),
    ],
)
def test_layering(source, header, allowed):
    for path, text in {"src/base/error.hpp": "", source: f'#include "{header}"\n'}.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    result = run_script("check_layers.py", ".")
    assert result.returncode == (0 if allowed else 1)
    assert result.stdout.startswith(f"{source}:1: ") != allowed
