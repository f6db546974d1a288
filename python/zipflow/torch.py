"""Keeps the tensors that PyTorch saves for the backward pass in a spill manager."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from . import _core
from ._arguments import count, wrong_type
from ._spill import SpillManager, Tier, tier_number

__all__ = ["spill_saved"]

# Kernels are picked by their operands' alignment, and another kernel may round differently.
_ALIGNMENT = 256
# A view that takes less than one part in so many of the bytes that it spans is not worth their copy.
_SPARSEST_VIEW = 8
# Neighbouring operations often save one storage, so the last few that were read back are kept.
_KEPT_READS = 2
# How many tensors the forward pass may be ahead of the manager, which keeps a GPU busy while it waits.
_LEAD_ON_GPU = 2
_WIDEST_ELEMENT = 8


@contextmanager
def spill_saved(
    manager: SpillManager, tier: Tier = "compressed", *, min_bytes: int = 1 << 20
) -> Iterator[None]:
    """Within this, tensors that are saved for the backward pass go to `tier` of `manager`, without loss.

    The backward pass may run after it has ended. Parameters, tensors below `min_bytes`, those on other
    devices and those that are not plain and dense stay where they are.
    """
    if not isinstance(manager, SpillManager):
        raise wrong_type("manager", "a SpillManager", manager)
    keeper = _Keeper(manager, tier, max(count("min_bytes", min_bytes), 1))
    try:
        with torch.autograd.graph.saved_tensors_hooks(keeper.pack, keeper.unpack):
            yield
    finally:
        keeper.finish_stores(leaving=0)


class _Copy:
    """Some bytes of a storage, in the manager. It lives as long as a saved tensor that lies in them."""

    def __init__(self, handle: _core.SpillHandle, span: range) -> None:
        self.handle = handle
        self.span = span
        # What was read last, and on which stream.
        self.last_read: tuple[torch.Tensor, int] | None = None


class _Saved:
    """Stands for one saved tensor, which is in `copy` or else left as it is."""

    def __init__(self, tensor: torch.Tensor, copy: _Copy | None) -> None:
        self.copy = copy
        self.version = tensor._version
        # An operation's own result would keep its graph alive for ever, unless it is detached.
        self.tensor = tensor if copy is None and tensor.grad_fn is None else tensor.detach()
        if copy is not None:
            offset = tensor.storage_offset() - copy.span.start // tensor.element_size()
            self.place = (tensor.shape, tensor.stride(), offset)
            # This lets go of the memory, and still counts the changes to the original.
            self.tensor.data = tensor.new_empty(0)

    def require_unchanged(self) -> None:
        """PyTorch leaves this check to the hooks, if there are any."""
        if self.tensor._version != self.version:
            raise RuntimeError(
                f"a {self.tensor.dtype} tensor that the backward pass needs has been modified by an inplace"
                f" operation: it was saved at version {self.version}, and is at {self.tensor._version}"
            )


class _Keeper:
    """The hooks. They pass addresses, which is quicker than DLPack: the GPU may be idle while they run."""

    def __init__(self, manager: SpillManager, tier: Tier, min_bytes: int) -> None:
        self.manager = manager._manager
        self.tier = tier_number(tier)
        self.min_bytes = min_bytes
        self.device = torch.device(manager.device)
        # By storage, version and span. A weak reference keeps a storage's identity from being reused.
        self.copies: weakref.WeakValueDictionary[object, _Copy] = weakref.WeakValueDictionary()
        self.recent: deque[weakref.ref[_Copy]] = deque()
        self.storing: deque[tuple[_core.SpillHandle, _core.Memory]] = deque()
        # The GPU's encoders read each byte once, so a change meanwhile spoils only a copy that is never read.
        self.lead = _LEAD_ON_GPU if self.device.type == "cuda" else 0

    def pack(self, tensor: torch.Tensor) -> _Saved:
        return _Saved(tensor, self.copy_of(tensor) if self.takes(tensor) else None)

    def unpack(self, saved: _Saved) -> torch.Tensor:
        saved.require_unchanged()
        if saved.copy is None:
            return saved.tensor
        raw = self.read(saved.copy)
        whole = raw.numel() - raw.numel() % saved.tensor.element_size()
        return raw[:whole].view(saved.tensor.dtype).as_strided(*saved.place)

    def takes(self, tensor: torch.Tensor) -> bool:
        return (
            _is_plain(tensor)
            and tensor.device == self.device
            and tensor.nbytes >= self.min_bytes
            and tensor.data_ptr() != 0
            and not _is_parameter(tensor)
            and not (tensor.is_cuda and torch.cuda.is_current_stream_capturing())
        )

    def copy_of(self, tensor: torch.Tensor) -> _Copy | None:
        storage = tensor.untyped_storage()
        span = _span_to_keep(tensor, storage.nbytes())
        key = (StorageWeakRef(storage), tensor._version, span)
        copy = self.copies.get(key)
        if copy is None and self.min_bytes <= len(span) <= _SPARSEST_VIEW * tensor.nbytes:
            width = min(tensor.element_size() // (2 if tensor.is_complex() else 1), _WIDEST_ELEMENT)
            source = _memory_of(storage, span)
            handle = self.manager.start_store(source, self.tier, 0, width, self.stream())
            self.storing.append((handle, source))
            self.finish_stores(leaving=self.lead)
            copy = self.copies[key] = _Copy(handle, span)
        return copy

    def finish_stores(self, leaving: int) -> None:
        while len(self.storing) > leaving:
            handle, _source = self.storing.popleft()
            try:
                handle.wait()
            except BaseException:
                self.finish_stores(leaving=0)  # before their sources are let go
                raise

    def read(self, copy: _Copy) -> torch.Tensor:
        stream = self.stream()
        last = copy.last_read
        if last is not None and last[1] == stream and last[0]._version == 0:
            return last[0]
        self.recent.append(weakref.ref(copy))
        if len(self.recent) > _KEPT_READS and (oldest := self.recent.popleft()()) is not None:
            oldest.last_read = None
        raw = torch.empty(len(copy.span), dtype=torch.uint8, device=self.device)
        copy.handle.read(_memory_of(raw.untyped_storage(), range(len(copy.span))), stream)
        copy.last_read = (raw, stream)
        return raw

    def stream(self) -> int:
        return int(torch.cuda.current_stream(self.device).cuda_stream) if self.device.type == "cuda" else 0


def _memory_of(storage: torch.UntypedStorage, span: range) -> _core.Memory:
    """The manager checks for itself which device that is on."""
    return _core.borrow_address(storage, storage.data_ptr() + span.start, len(span), False, True)


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether its storage, type and strides are all that there is to it."""
    return (
        type(tensor) is torch.Tensor
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_quantized or tensor.is_conj() or tensor.is_neg())
    )


def _is_parameter(tensor: torch.Tensor) -> bool:
    """Whether it is one, or a view of one. A copy would free nothing, since the model keeps it."""
    base = tensor if tensor._base is None else tensor._base
    return isinstance(base, torch.nn.Parameter) or bool(base.is_leaf and base.requires_grad)


def _span_to_keep(tensor: torch.Tensor, storage_bytes: int) -> range:
    """The bytes that a view spans. If that is most of its storage then all, which other views can share."""
    first = tensor.storage_offset()
    last = first + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    start = first * tensor.element_size() // _ALIGNMENT * _ALIGNMENT
    stop = (last + 1) * tensor.element_size()
    return range(storage_bytes) if 2 * (stop - start) > storage_bytes else range(start, stop)
