"""The spill manager: a pool of GPU memory that makes room by compressing its buffers, or else moving them."""

import math
import operator
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, TypeAlias, get_args

from . import _core, _dtypes, _text
from ._arguments import (
    LEGACY_STREAM,
    PathLike,
    StreamLike,
    count,
    file_path,
    resolve,
    stream_handle,
    text,
    wrong_type,
)
from ._array import Array, TensorExporter
from ._borrow import borrow, borrow_output
from ._errors import ArgumentError

Tier: TypeAlias = Literal["device", "compressed", "pinned", "pageable", "disk"]
_TIERS: tuple[Tier, ...] = get_args(Tier)
_PRIORITIES = range(-(1 << 31), 1 << 31)


@dataclass(frozen=True)
class TierCounters:
    budget: int
    bytes: int  # taken now
    peak_bytes: int
    raw_bytes: int  # of the data in it now
    arrivals: int


@dataclass(frozen=True)
class SpillCounters:
    device: TierCounters  # its bytes include the compressed ones
    compressed: TierCounters
    pinned: TierCounters
    pageable: TierCounters
    disk: TierCounters
    pool_bytes: int  # held from the driver
    free_bytes: int  # the part of those that one allocation can take
    reserve_bytes: int  # held beside the pool


def tier_number(tier: Tier) -> int:
    if text("tier", tier) not in _TIERS:
        raise ArgumentError(f"{tier!r} is not a tier; they are {', '.join(_TIERS)}")
    return _TIERS.index(tier)


def _priority(priority: object) -> int:
    if not isinstance(priority, SupportsIndex):
        raise wrong_type("priority", "an integer", priority)
    number = operator.index(priority)
    if number not in _PRIORITIES:
        raise ArgumentError(f"priority is {number}, which does not fit 32 bits")
    return number


class _LeasedArray(Array):
    """Unlike other arrays, it may still be written by the work on its stream."""

    def __init__(self, handle: "SpillHandle", stream: StreamLike) -> None:
        self._handle = handle._handle
        self._stream_owner = stream
        self._stream: int = stream_handle(stream) or LEGACY_STREAM
        super().__init__(self._handle.lease(handle.device, self._stream), handle.shape, handle.dtype)

    def _order(self, stream: int) -> None:
        if (stream or LEGACY_STREAM) != self._stream:
            self._handle.order(self._stream, stream)


class SpillLease(TensorExporter):
    """Keeps a buffer on the device and in its place. Hand it to `torch.from_dlpack`, `cupy.from_dlpack` or
    `numpy.asarray`, which share its memory. The buffer stays until the lease is closed and they are gone."""

    def __init__(self, handle: "SpillHandle", stream: StreamLike = None) -> None:
        """The same as `handle.lease(stream)`."""
        if not isinstance(handle, SpillHandle):
            raise wrong_type("handle", "a SpillHandle", handle)
        self._device = handle.device
        self._array: Array | None = _LeasedArray(handle, stream)

    def _tensor(self) -> Array:
        array = self._array
        if array is None:
            raise ArgumentError("the lease is closed")
        return array

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._device != "cpu":
            # This interface has no release call: its consumers hold this object, closed or not.
            self._exported = self._tensor()
        return super().__cuda_array_interface__

    @property
    def device(self) -> str:
        return self._device

    def tobytes(self) -> bytes:
        """A copy of its bytes, from any device."""
        return self._tensor().tobytes()

    def close(self) -> None:
        self._array = None

    def __enter__(self) -> "SpillLease":
        self._tensor()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        array = self._array
        detail = "closed" if array is None else f"{array.dtype} {array.shape}"
        return f"<zipflow.SpillLease on {self._device}: {detail}>"


class SpillHandle:
    """Owns an array in a SpillManager, which lives until the handle and its leases are gone."""

    def __init__(self, handle: _core.SpillHandle, device: str, shape: tuple[int, ...], dtype: str) -> None:
        """Private: a manager makes handles."""
        if not isinstance(handle, _core.SpillHandle):
            raise TypeError("a SpillHandle is not made directly; use a SpillManager")
        self._handle = handle
        self._device = device
        self._shape = shape
        self._dtype = dtype

    @property
    def device(self) -> str:
        return self._device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self._shape) * _dtypes.named(self._dtype).size

    @property
    def tier(self) -> Tier:
        """The furthest that holds a part of it."""
        return _TIERS[self._handle.tier()]

    def set_priority(self, priority: int) -> None:
        """Lower ones are spilled first."""
        self._handle.set_priority(_priority(priority))

    def lease(self, stream: StreamLike = None) -> SpillLease:
        """Restores it if need be. `stream` waits for that, and for the work of every lease that has ended."""
        return SpillLease(self, stream)

    def read(self, out: object, *, stream: StreamLike = None) -> None:
        """Copies it to `out`, an array on the manager's device, and leaves it in its tier.

        With a `stream`, the work is only queued there. Otherwise it is done on return.
        """
        queue = stream_handle(stream)
        memory = borrow_output(out, queue, self._shape, self._dtype)._memory
        self._handle.read(memory, queue)
        if stream is None or memory.device == "cpu":
            _core.finish(self._device, queue)

    def prefetch(self) -> None:
        """Starts to restore it, and does not wait."""
        self._handle.prefetch()

    def spill(self, tier: Tier = "compressed") -> None:
        """Sends it at least as far as `tier`, unless it is leased. What does not compress goes further."""
        self._handle.spill(tier_number(tier))

    def __repr__(self) -> str:
        layout = f"{self._dtype} {self._shape}, {_text.size(self.nbytes)}"
        return f"<zipflow.SpillHandle on {self._device}: {layout}, in the {self.tier} tier>"


class SpillManager:
    """A pool of a GPU's memory, or with no GPU the host's. Any number of threads may use one at once.

    Budgets are in bytes. Those that are None follow from the machine, and 0 turns a tier off.
    folder: for the disk tier; by default the system's for temporary files.
    compress: False moves buffers as they are.
    """

    def __init__(
        self,
        device: str = "auto",
        *,
        device_budget: int | None = None,
        compressed_budget: int | None = None,
        pinned_budget: int | None = None,
        pageable_budget: int | None = None,
        disk_budget: int | None = None,
        folder: PathLike | None = None,
        compress: bool = True,
    ) -> None:
        given = (device_budget, compressed_budget, pinned_budget, pageable_budget, disk_budget)
        budgets = [
            None if budget is None else count(f"{tier}_budget", budget)
            for tier, budget in zip(_TIERS, given, strict=True)
        ]
        place = "" if folder is None else file_path(folder)
        self._device = resolve(device)
        self._manager = _core.make_spill_manager(self._device, budgets, place, bool(compress))

    @property
    def device(self) -> str:
        return self._device

    def allocate(self, shape: int | Iterable[int], dtype: str = "uint8", *, priority: int = 0) -> SpillHandle:
        """An uninitialised array. Spills others to make room."""
        lengths = tuple(count("shape", n) for n in (shape if isinstance(shape, Iterable) else (shape,)))
        kind = _dtypes.named(text("dtype", dtype))
        size = count("the array's size", math.prod(lengths) * kind.size)
        handle = self._manager.allocate(size, _priority(priority), kind.width)
        return SpillHandle(handle, self._device, lengths, kind.name)

    def copy(self, array: object, *, priority: int = 0, stream: StreamLike = None) -> SpillHandle:
        """A copy of a contiguous array, which is on the manager's device or the host.

        With a `stream`, a copy from the device is only queued there. Otherwise it is done on return.
        """
        queue = stream_handle(stream)
        source = borrow(array, queue)
        if source.device not in ("cpu", self._device):
            raise ArgumentError(f"the array is on {source.device}, and the manager on {self._device}")
        handle = self._manager.copy(source._memory, _priority(priority), source._dtype.width, queue)
        return self._adopt(handle, source, stream)

    def store(
        self, array: object, tier: Tier = "compressed", *, priority: int = 0, stream: StreamLike = None
    ) -> SpillHandle:
        """As `copy` and then `spill`, for an array on the manager's device, with no raw copy in between."""
        queue = stream_handle(stream)
        source = borrow(array, queue)
        handle = self._manager.store(
            source._memory, tier_number(tier), _priority(priority), source._dtype.width, queue
        )
        return self._adopt(handle, source, stream)

    def _adopt(self, handle: _core.SpillHandle, source: Array, stream: StreamLike) -> SpillHandle:
        if stream is None or source.device == "cpu":
            _core.finish(self._device, stream_handle(stream))
        return SpillHandle(handle, self._device, source.shape, source.dtype)

    def try_free(self, nbytes: int) -> int:
        """Spills until that many more bytes are free in the pool, and returns the net gain."""
        return self._manager.try_free(count("nbytes", nbytes))

    def trim(self, nbytes: int | None = None) -> int:
        """Gives the driver about that much of the pool's free memory, or all, and returns how much."""
        return self._manager.trim(sys.maxsize if nbytes is None else count("nbytes", nbytes))

    def reclaim(self, nbytes: int) -> bool:
        """Spills and trims, for another allocator that has run out. True if the driver got memory back."""
        return self._manager.reclaim(count("nbytes", nbytes, bits=64))

    def counters(self) -> SpillCounters:
        tiers, pool, free, reserve = self._manager.counters()
        device, compressed, pinned, pageable, disk = (TierCounters(*tier) for tier in tiers)
        return SpillCounters(device, compressed, pinned, pageable, disk, pool, free, reserve)

    def __repr__(self) -> str:
        pool = self.counters().device
        return (
            f"<zipflow.SpillManager on {self._device}: {_text.size(pool.bytes)} of {_text.size(pool.budget)}>"
        )
