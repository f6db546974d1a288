"""Running cases in a process of their own, so that an error, a crash or a hang costs only its case."""

import contextlib
import multiprocessing
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Protocol

from .records import Record


class Worker(Protocol):
    def run(self, case: str) -> Record: ...

    def check_health(self) -> None:
        """Raises if a failure has spoiled the process."""


@dataclass(frozen=True)
class Failure:
    reason: str
    is_fatal: bool = True  # to its process


def _failure(error: Exception, worker: Worker | None) -> Failure:
    traceback.print_exc()
    reason = f"{type(error).__name__}: {error}"
    if worker is None:
        return Failure(reason)
    try:
        worker.check_health()
    except Exception:
        return Failure(reason)
    return Failure(reason, is_fatal=False)


def _serve(make_worker: Callable[[Sequence[str]], Worker], cases: Sequence[str], parent: Connection) -> None:
    try:
        worker = make_worker(cases)
    except Exception as error:
        parent.send(_failure(error, None))
        return
    parent.send({})
    while True:
        case = parent.recv()
        try:
            parent.send(worker.run(case))
        except Exception as error:
            parent.send(_failure(error, worker))


class _Child:
    def __init__(self, make_worker: Callable[[Sequence[str]], Worker], cases: Sequence[str]) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(make_worker, cases, theirs))
        self._process.start()
        theirs.close()

    def receive(self, timeout: float | None) -> Record | Failure:
        if not self._pipe.poll(timeout):
            return Failure(f"it took more than {timeout:g} s; --timeout allows more")
        try:
            message: Record | Failure = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            return Failure(f"its process ended with {self._process.exitcode}")
        return message

    def run(self, case: str, timeout: float) -> Record | Failure:
        with contextlib.suppress(ConnectionError):  # `receive` says why
            self._pipe.send(case)
        return self.receive(timeout)

    def close(self) -> None:
        """It has nothing to save, and a spoiled one might never end by itself."""
        self._process.kill()
        self._process.join()
        self._pipe.close()


def run_isolated(
    make_worker: Callable[[Sequence[str]], Worker], cases: Sequence[str], timeout: float
) -> Iterator[tuple[str, Record | Failure]]:
    """`make_worker` is pickled, gets the cases that are left, and has no time limit."""
    left = list(cases)
    while left:
        with contextlib.closing(_Child(make_worker, left)) as child:
            result = child.receive(None)
            if isinstance(result, Failure):
                yield from ((case, result) for case in left)
                return
            while left and not (isinstance(result, Failure) and result.is_fatal):
                case = left.pop(0)
                result = child.run(case, timeout)
                yield case, result
