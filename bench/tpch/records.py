"""The suite's records, as runs write them and as the summary and the chart read them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from .standard import QUERIES

Record: TypeAlias = dict[str, Any]

# Ends the name of a case that runs under a limit on memory.
CAPPED = "/capped"
# Those that are one scan, and should cost only their bytes.
SINGLE_SCANS = ("q1", "q6")


@dataclass
class Results:
    """The verified records of one scale on one kind of machine."""

    gpu: str
    scale: float
    subjects: dict[str, dict[str, Record]] = field(default_factory=lambda: defaultdict(dict))  # then by case

    @property
    def title(self) -> str:
        return f"TPC-H at scale factor {self.scale:g} on {self.gpu or 'the CPU'}"

    def queries(self, subject: str) -> dict[str, Record]:
        cases = self.subjects.get(subject, {})
        return {name: cases[name] for name in QUERIES if name in cases}


def read_records(paths: Iterable[Path]) -> list[Record]:
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def results_of(records: Iterable[Record]) -> list[Results]:
    """A later record of a case replaces an earlier one, even if it is wrong."""
    latest = {
        (record["gpu"], record["scale"], record["subject"], record["case"]): record
        for record in records
        if record["suite"] == "tpch"
    }
    found: dict[tuple[str, float], Results] = {}
    for (gpu, scale, subject, case), record in latest.items():
        if record["verified"]:
            found.setdefault((gpu, scale), Results(gpu, scale)).subjects[subject][case] = record
    return list(found.values())
