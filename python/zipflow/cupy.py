"""An allocator for CuPy that takes memory from a spill manager when the GPU has run out."""

from __future__ import annotations

from collections.abc import Callable

import cupy

from ._arguments import wrong_type
from ._spill import SpillManager

__all__ = ["allocator"]

_CUDA_OUT_OF_MEMORY = 2
# The driver may refuse a request although it reports a little more than that as free.
_DRIVER_MARGIN = 32 << 20


def allocator(
    manager: SpillManager, upstream: Callable[[int], cupy.cuda.MemoryPointer] | None = None
) -> Callable[[int], cupy.cuda.MemoryPointer]:
    """Returns a function for `cupy.cuda.set_allocator` or `using_allocator`, and installs nothing.

    It calls `upstream`, which is by default the allocator that CuPy has now. While that fails for lack of
    GPU memory, it has `manager` give some back and tries again.
    """
    if not isinstance(manager, SpillManager):
        raise wrong_type("manager", "a SpillManager", manager)
    allocate_once = cupy.cuda.get_allocator() if upstream is None else upstream

    def allocate(size: int) -> cupy.cuda.MemoryPointer:
        while True:
            try:
                return allocate_once(size)
            except (MemoryError, cupy.cuda.runtime.CUDARuntimeError) as error:
                is_short = isinstance(error, MemoryError) or error.status == _CUDA_OUT_OF_MEMORY
                if not (is_short and _make_room(manager, size)):
                    raise

    return allocate


def _make_room(manager: SpillManager, size: int) -> bool:
    """Spills nothing where that cannot help: on another GPU, at a pool's own limit, or for far too much."""
    if manager.device != f"cuda:{cupy.cuda.runtime.getDevice()}":
        return False
    lacking: int = size - cupy.cuda.runtime.memGetInfo()[0]
    return -_DRIVER_MARGIN < lacking <= manager.counters().pool_bytes and manager.reclaim(
        lacking + _DRIVER_MARGIN
    )
