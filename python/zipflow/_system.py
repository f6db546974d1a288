"""What this machine offers, and traces of the work on it."""

from dataclasses import dataclass

from . import _core
from ._arguments import load_nvrtc_wheels, wrong_type


@dataclass(frozen=True)
class GpuInfo:
    device: str
    name: str
    architecture: int  # 90 for sm_90
    memory_bytes: int
    link_bytes_per_second: float  # measured, from pinned host memory
    problem: str | None  # why it cannot be used


@dataclass(frozen=True)
class SystemInfo:
    threads: int
    simd: str
    driver: str | None  # the CUDA version that it supports
    nvrtc: str | None  # version and path
    kernel_cache: str | None  # its folder
    problem: str | None  # why no GPU can be used
    gpus: tuple[GpuInfo, ...]


def diagnose() -> SystemInfo:
    """Looks for the driver, NVRTC and cards, runs a kernel on each card and measures its link."""
    load_nvrtc_wheels()
    threads, simd, driver, nvrtc, cache, problem, gpus = _core.diagnose()
    cards = tuple(GpuInfo(*gpu[:5], gpu[5] or None) for gpu in gpus)
    return SystemInfo(threads, simd, driver or None, nvrtc or None, cache or None, problem or None, cards)


class Trace:
    """A timeline of the loads and transfers that are given it as `trace`, from any number of threads."""

    def __init__(self) -> None:
        self._trace = _core.make_trace()

    def json(self) -> str:
        """In the Chrome trace format, which Perfetto opens."""
        return self._trace.json()

    def bottleneck(self) -> str:
        """One line for people, such as "bottleneck: the link, busy 96% of 13.7 ms"."""
        return self._trace.bottleneck()


def core_trace(trace: object) -> _core.Trace | None:
    if trace is not None and not isinstance(trace, Trace):
        raise wrong_type("trace", "a zipflow.Trace", trace)
    return None if trace is None else trace._trace
