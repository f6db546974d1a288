"""Where the queries run: the first GPU with CuPy, or the CPU with NumPy."""

import contextlib
import mmap
import time
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

# NumPy's or CuPy's.
Array: TypeAlias = Any
HostBytes: TypeAlias = npt.NDArray[np.uint8]

LINK_PIECE_BYTES = 256 << 20


class Machine:
    """The CPU."""

    device = "cpu"
    gpu = ""  # its name
    arrays: ModuleType = np

    def pinned(self, size: int) -> HostBytes:
        """It lasts as long as the process."""
        return np.zeros(size, np.uint8)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def send(self, source: HostBytes, target: Array) -> None:
        """Starts a copy from pinned memory to the start of `target`."""
        target[: len(source)] = source

    def wait(self) -> None:
        """Raises if a fault has ended the device's use to this process."""

    def trim(self) -> None:
        """Gives back the memory that pools hold."""

    def link_ms(self, size: int) -> float | None:
        """Times a plain copy of that many bytes, if there is a link."""
        return None


class Gpu(Machine):
    """All work goes to the legacy default stream, which is CuPy's default and ZipFlow's."""

    device = "cuda:0"

    def __init__(self, name: str) -> None:
        import cupy

        self.gpu = name
        self.arrays = cupy
        self._runtime = cupy.cuda.runtime
        self._pins: list[HostBytes] = []
        self._link = self.pinned(LINK_PIECE_BYTES), cupy.empty(LINK_PIECE_BYTES, np.uint8)
        # Scans allocate from this pool. By default it gives its memory back at every wait.
        self._pool = self._runtime.deviceGetMemPool(0)
        self._runtime.memPoolSetAttribute(
            self._pool, self._runtime.cudaMemPoolAttrReleaseThreshold, 2**64 - 1
        )

    def pinned(self, size: int) -> HostBytes:
        # Huge pages are many times faster to pin.
        pages = mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
        memory = np.frombuffer(pages, np.uint8)
        memory.fill(0)
        self._runtime.hostRegister(memory.ctypes.data, len(memory), 0)
        self._pins.append(memory)
        return memory[:size]

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def send(self, source: HostBytes, target: Array) -> None:
        runtime = self._runtime
        runtime.memcpyAsync(target.data.ptr, source.ctypes.data, len(source), runtime.memcpyHostToDevice, 0)

    def wait(self) -> None:
        self._runtime.deviceSynchronize()

    def trim(self) -> None:
        self.wait()
        self.arrays.get_default_memory_pool().free_all_blocks()
        self._runtime.memPoolTrimTo(self._pool, 0)

    def link_ms(self, size: int) -> float:
        source, target = self._link
        self.wait()
        start = time.perf_counter()
        for sent in range(0, size, LINK_PIECE_BYTES):
            self.send(source[: size - sent], target)
        self.wait()
        return 1000 * (time.perf_counter() - start)
