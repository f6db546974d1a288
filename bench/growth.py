"""Checks that the command's time and memory grow in proportion to a table's rows, columns and row groups.

Each figure is of a whole process on one thread, and the least of several runs. Time is CPU time, so that a
busy machine hardly matters. Prints one JSON object a line.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

ZIPFLOW = Path(__file__).resolve().parents[1] / "build/release/bin/zipflow"
FACTOR = 10
# A child starts with its parent's peak memory, so a small process must stand between.
MEASURER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    row_groups: int


def cases() -> dict[str, tuple[Shape, Shape]]:
    long, wide, cut = Shape(1 << 19, 8, 1), Shape(300, 1_500, 1), Shape(40_000, 8, 2_000)
    return {
        "rows": (long, replace(long, rows=FACTOR * long.rows, row_groups=FACTOR)),
        "columns": (wide, replace(wide, columns=FACTOR * wide.columns)),
        "row_groups": (cut, replace(cut, rows=FACTOR * cut.rows, row_groups=FACTOR * cut.row_groups)),
    }


def make_table(shape: Shape) -> pa.Table:
    """Rising keys, prices, words and integers with nulls, in turn."""
    random = np.random.default_rng(1)
    words = pa.array([f"word {number}" for number in range(1000)])
    columns = {}
    for index in range(shape.columns):
        values = random.integers(0, 1000, shape.rows)
        kinds = (values.cumsum(), values / 100, words.take(values), pa.array(values, mask=values < 100))
        columns[f"c{index}"] = kinds[index % len(kinds)]
    return pa.table(columns)


def commands(shape: Shape) -> dict[str, str]:
    packing = f"-o t.zf --force --threads 1 --row-group-rows {shape.rows // shape.row_groups}"
    return {
        "pack csv": f"pack in.csv {packing}",
        "pack": f"pack in.arrow {packing}",
        "open": "load t.zf --device cpu --threads 1 --columns c0 --row-groups 0",
        "inspect": "inspect t.zf",
        "load": "load t.zf --device cpu --threads 1",
        "scan": "scan t.zf --device cpu --threads 1 --where c3>500 -o out.arrow --force",
        "unpack": "unpack t.zf --threads 1 -o out.arrow --force",
        "unpack csv": "unpack t.zf --threads 1 -o out.csv --force",
    }


def measure(command: list[str], folder: Path, runs: int) -> tuple[float, int]:
    """CPU seconds, and the peak of resident bytes."""
    measurer = [sys.executable, "-S", "-c", MEASURER, *command]
    figures = [subprocess.check_output(measurer, cwd=folder).split() for _ in range(runs)]
    return min(float(seconds) for seconds, _ in figures), min(int(peak) for _, peak in figures)


def write_inputs(table: pa.Table, folder: Path) -> None:
    pyarrow.csv.write_csv(table, folder / "in.csv")
    with pa.ipc.new_file(folder / "in.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=65536)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zipflow", type=Path, default=ZIPFLOW)
    parser.add_argument("--cases", nargs="+", choices=cases(), default=list(cases()))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for case in arguments.cases:
        for shape in cases()[case]:
            with tempfile.TemporaryDirectory() as name:
                write_inputs(make_table(shape), Path(name))
                for step, command in commands(shape).items():
                    words = [str(arguments.zipflow.resolve()), *command.split()]
                    seconds, peak = measure(words, Path(name), arguments.runs)
                    figures = {"cpu_seconds": round(seconds, 3), "peak_bytes": peak}
                    print(json.dumps({"case": case, "step": step, **asdict(shape), **figures}), flush=True)


if __name__ == "__main__":
    main()
