"""Timing one subject's cases, and checking the answer of every run."""

import statistics
import time
from collections.abc import Sequence

from .answers import difference
from .log import log
from .machine import Gpu, Machine
from .records import CAPPED, Record
from .standard import QUERIES, Query
from .subjects import Settings, make_subject, raw_bytes_of

# The first compiles and allocates, and the second settles the pools.
WARM_UPS = 2
CAP_DIVISOR = 10


def query_of(case: str) -> Query:
    return QUERIES[case.removesuffix(CAPPED)]


class Measurer:
    def __init__(self, settings: Settings, name: str, cases: Sequence[str]) -> None:
        self._settings, self._name = settings, name
        self._machine = Gpu(settings.gpu) if settings.gpu and name != "duckdb" else Machine()
        self._subject = make_subject(name, settings, self._machine, [query_of(case) for case in cases])

    def check_health(self) -> None:
        self._machine.wait()

    def run(self, case: str) -> Record:
        settings, machine, subject, query = self._settings, self._machine, self._subject, query_of(case)
        data = settings.data
        subject.begin_case(query, raw_bytes_of(data, query) // CAP_DIVISOR if case.endswith(CAPPED) else None)
        machine.trim()

        times, link_times, outcomes = [], [], []
        for _ in range(WARM_UPS + settings.runs):
            subject.poison()
            machine.wait()
            start = time.perf_counter()
            outcomes.append(subject.run())
            times.append(1000 * (time.perf_counter() - start))
            # A link's speed wanders, so its runs alternate with the query's.
            link_times.append(machine.link_ms(outcomes[-1].stored_bytes))

        reference, last = data.answer(query), outcomes[-1]
        distinct = [last.answer, *(each.answer for each in outcomes if not each.answer.equals(last.answer))]
        fault = next(filter(None, (difference(query, answer, reference) for answer in distinct)), None)
        if fault:
            log(f"WRONG tpch {case} {self._name}: {fault}")
        timed, link = times[WARM_UPS:], [each for each in link_times[WARM_UPS:] if each is not None]
        return {
            "suite": "tpch",
            "case": case,
            "subject": self._name,
            "median_ms": statistics.median(timed),
            "raw_bytes": last.raw_bytes,
            "stored_bytes": last.stored_bytes,
            "verified": fault is None,
            "gpu": settings.gpu,
            "scale": data.scale,
            "runs": len(timed),
            "min_ms": min(timed),
            "max_ms": max(timed),
            "first_ms": times[0],
            "answer_rows": len(last.answer),
            **({"link_ms": statistics.median(link)} if link else {}),
            **subject.details(),
        }
