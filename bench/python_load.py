"""Times a load from Python beside the same load from C++, on one card.

    python bench/python_load.py lineitem.zf orders.zf --command build/release/bin/zipflow

Both load from pinned memory with the default options. They take turns for several rounds, each in a new
process that gives the median of its loads, and the medians of the rounds are compared. Python's time includes
a DLPack capsule of the first column. It prints a JSON object a line.
"""

import argparse
import contextlib
import json
import multiprocessing
import statistics
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor

import zipflow


def python_ms(path: str, device: str, loads: int) -> float:
    table = zipflow.open(path).pin(device)

    def load_once() -> float:
        start = time.perf_counter()
        batch = table.load(device=device)
        with contextlib.suppress(BufferError):
            batch[0].__dlpack__()
        return 1000 * (time.perf_counter() - start)

    load_once()
    return statistics.median(load_once() for _ in range(loads))


def cpp_ms(command: str, path: str, device: str, loads: int) -> float:
    arguments = [command, "load", path, "--device", device, "--pin", "--repeat", str(loads), "--json"]
    return float(json.loads(subprocess.check_output(arguments))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+", help=".zf files")
    parser.add_argument("--command", default="zipflow", help="the zipflow command of the same build")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--loads", type=int, default=31, help="in a round")
    arguments = parser.parse_args()

    for path in arguments.tables:
        work = (path, arguments.device, arguments.loads)
        cpp, python = [], []
        for _ in range(arguments.rounds):
            cpp.append(cpp_ms(arguments.command, *work))
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                python.append(process.submit(python_ms, *work).result())
        ratio = statistics.median(python) / statistics.median(cpp)
        print(json.dumps({"table": path, "cpp_ms": cpp, "python_ms": python, "ratio": ratio}), flush=True)


if __name__ == "__main__":
    main()
