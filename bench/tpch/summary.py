"""Compares the subjects in the records of any number of runs: python -m tpch.summary FILE..."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean

from .records import CAPPED, SINGLE_SCANS, Record, Results, read_records, results_of

# The project's goals, at scale factor 10 on a GPU.
LEAST_SPEEDUPS = {"duckdb": 8, "nvcomp": 1.3}
MOST_OVER_LINK = 1.15
MOST_OVER_UNCAPPED = 1.1


def _comparison(results: Results, subject: str, peer: str) -> Iterator[str]:
    ours, theirs = results.queries(subject), results.queries(peer)
    both = [name for name in ours if name in theirs]
    if not both:
        return

    def ratio(field: str) -> float:
        return geometric_mean(theirs[name][field] / ours[name][field] for name in both)

    line = f"{subject} over {peer}: {ratio('median_ms'):.2f}x as fast"
    if subject == "zipflow" and peer in LEAST_SPEEDUPS:
        line += f" (target {LEAST_SPEEDUPS[peer]}x)"
    if all(ours[name]["stored_bytes"] and theirs[name]["stored_bytes"] for name in both):
        line += f", {ratio('stored_bytes'):.2f}x fewer bytes"
    yield f"{line}, in {len(both)} of 22 queries"


def _lines(results: Results) -> Iterator[str]:
    yield f"{results.title}, with geometric means"
    for peer in results.subjects:
        if peer != "zipflow":
            yield from _comparison(results, "zipflow", peer)
    for subject in ("zipflow-independent", "zipflow-default", "zipflow-decode"):
        for peer in LEAST_SPEEDUPS:
            yield from _comparison(results, subject, peer)
    ours = results.subjects.get("zipflow", {})
    for name in filter(ours.__contains__, SINGLE_SCANS):
        time, link, capped = ours[name]["median_ms"], ours[name].get("link_ms"), ours.get(name + CAPPED)
        if link:
            yield f"{name}: {time / link:.2f}x the link's time for its bytes (target {MOST_OVER_LINK}x)"
        if capped:
            within = f"{name} within {capped['memory_limit'] / 1e6:.0f} MB"
            yield f"{within}: {capped['median_ms'] / time:.2f}x its time (target {MOST_OVER_UNCAPPED}x)"


def summary(records: Iterable[Record]) -> str:
    return "\n\n".join("\n  ".join(_lines(results)) for results in results_of(records))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tpch.summary", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="from `zipflow-bench tpch --json`")
    print(summary(read_records(parser.parse_args().files)))


if __name__ == "__main__":
    main()
