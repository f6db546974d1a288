"""Runs the suite. zipflow-bench starts this, and has checked the arguments."""

import argparse
import functools
import json
import subprocess
import sys
from pathlib import Path

import zipflow

from .data import Data
from .isolation import Failure, run_isolated
from .log import log, phase
from .measure import Measurer, query_of
from .records import CAPPED, SINGLE_SCANS, Record
from .standard import QUERIES
from .subjects import SUBJECTS, Settings
from .summary import summary

ROW = "{:10}{:12}{:21}{:>10}{:>10}{:>10}{}"
# Below it, a tenth of the columns may be too little room for a scan to work in.
LEAST_CAPPED_SCALE = 1


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tpch", description=__doc__)
    for name, kind in (("data", Path), ("scale", float), ("runs", int), ("timeout", float)):
        parser.add_argument(f"--{name}", type=kind, required=True)
    parser.add_argument("--nvcomp", type=Path, required=True)
    parser.add_argument("--deflate-level", type=int, required=True)
    for name in ("json", "cases", "subjects"):
        parser.add_argument(f"--{name}", default="")
    return parser.parse_args()


def _find_gpu() -> str:
    system = zipflow.diagnose()
    problem = system.problem or system.gpus[0].problem
    if problem:
        log(f"running on the CPU: {problem}")
    return "" if problem else system.gpus[0].name


def _cases(named: str, scale: float) -> list[str]:
    """A capped case follows the one that it is compared with."""
    every = [case for name in QUERIES for case in ([name, name + CAPPED] if name in SINGLE_SCANS else [name])]
    if named:
        return [case for case in every if case in named.split(",")]
    return every if scale >= LEAST_CAPPED_SCALE else list(QUERIES)


def _subjects(named: str, gpu: str) -> list[str]:
    if not named:
        return [name for name in SUBJECTS if gpu or name not in ("raw", "nvcomp")]
    if "nvcomp" in named.split(",") and not gpu:
        raise RuntimeError("the subject nvcomp needs a GPU")
    return [name for name in SUBJECTS if name in named.split(",")]


def _report(record: Record, path: str) -> None:
    if path:
        with Path(path).open("a") as file:
            print(json.dumps(record), file=file)
    link = f"{record['link_ms']:.3f}" if "link_ms" in record else ""
    figures = f"{record['median_ms']:.3f}", f"{record['stored_bytes'] / 1e6:.1f}", link
    remark = "" if record["verified"] else "  WRONG OUTPUT"
    print(ROW.format("tpch", record["case"], record["subject"], *figures, remark).rstrip(), flush=True)


def run(arguments: argparse.Namespace) -> int:
    """Returns how many cases failed or were wrong."""
    data, gpu = Data(arguments.data, arguments.scale), _find_gpu()
    settings = Settings(data, gpu, arguments.runs, arguments.nvcomp, arguments.deflate_level)
    subjects, cases = _subjects(arguments.subjects, gpu), _cases(arguments.cases, data.scale)
    data.prepare(list(dict.fromkeys(map(query_of, cases))))

    print(ROW.format("suite", "case", "subject", "ms", "MB", "link ms", ""), flush=True)
    records, failures = [], 0
    for subject in subjects:
        own = [case for case in cases if subject == "zipflow" or not case.endswith(CAPPED)]
        if not own:
            continue
        with phase(f"{subject} in all"):
            for case, result in run_isolated(
                functools.partial(Measurer, settings, subject), own, arguments.timeout
            ):
                if isinstance(result, Failure):
                    log(f"FAILED tpch {case} {subject}: {result.reason}")
                    failures += 1
                    continue
                _report(result, arguments.json)
                records.append(result)
                failures += not result["verified"]
    print(f"\n{summary(records)}")
    return failures


def main() -> None:
    try:
        failures = run(_parse())
    except (ImportError, OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"tpch: {error}")
    if failures:
        sys.exit(f"tpch: {failures} measurements failed")


if __name__ == "__main__":
    main()
