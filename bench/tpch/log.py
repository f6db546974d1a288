"""The log of where the benchmark's own time goes, as the other suites write it."""

import contextlib
import sys
import time
from collections.abc import Iterator


def log(line: str) -> None:
    print(f"# {line}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    log(f"{time.perf_counter() - start:.1f} s: {name}")
