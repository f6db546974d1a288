"""Seeing another library's array as an Array, with no copy and after whatever still writes to it."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core, _dtypes
from ._arguments import LEGACY_STREAM, resolve, stream_handle
from ._array import DLPACK_CPU, DLPACK_CUDA, Array, TensorExporter, copied, row_major_strides
from ._arrow import is_arrow
from ._errors import ArgumentError, TooSmallError, UnsupportedError

_DLPACK_PINNED = 3
_DLPACK_MANAGED = 13


def borrow(source: object, stream: int, writable: bool = False) -> Array:
    """Work that is queued on `stream` afterwards runs after the work that the array's library has queued."""
    if writable and _is_immutable(source):
        raise ArgumentError(f"out is read-only: {type(source).__name__} objects never change")
    array = _view(source, stream, writable)
    if writable and not array._memory.writable:
        raise ArgumentError("out is read-only")
    if array.device != "cpu":
        resolve(array.device)
    return array


def borrow_vector(source: object, stream: int) -> Array:
    """An array of one dimension. It is copied if its values are not aligned, as kernels need them to be."""
    array = borrow(source, stream)
    if len(array.shape) != 1:
        raise ArgumentError(f"the array has {len(array.shape)} dimensions, and must have one")
    if array.nbytes == 0 or array._memory.address % array._dtype.size == 0:
        return array
    return Array(copied(array._memory, array.device, stream), array.shape, array.dtype)


def borrow_output(out: object, stream: int, shape: Sequence[int], dtype: str) -> Array:
    """`out` must have that type and shape, or else just the size if either side is plain bytes."""
    target = borrow(out, stream, writable=True)
    size = math.prod(shape) * _dtypes.named(dtype).size
    layouts = [(target.dtype, target.shape), (dtype, tuple(shape))]
    is_raw = any(name in ("uint8", "int8") and len(lengths) == 1 for name, lengths in layouts)
    if target.nbytes == size and (is_raw or layouts[0] == layouts[1]):
        return target
    kind = TooSmallError if target.nbytes < size else ArgumentError
    raise kind(f"out is {target.dtype} {target.shape}, and the result is {dtype} {tuple(shape)}")


def _is_immutable(source: object) -> bool:
    """Those that would pass for writable: NumPy copies its scalars, and pyarrow sets no flag in DLPack."""
    numpy = sys.modules.get("numpy")
    is_scalar = numpy is not None and isinstance(source, numpy.generic)
    return is_scalar or (is_arrow(source) and not isinstance(source, TensorExporter))


def _view(source: Any, stream: int, writable: bool) -> Array:
    if isinstance(source, TensorExporter):
        array = source._tensor()
        array._order(stream)
        return array
    # Its own interface has types that DLPack and the buffer protocol lack.
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(source, numpy.ndarray | numpy.generic):
        masked = sys.modules.get("numpy.ma")
        if masked and isinstance(source, masked.MaskedArray):
            raise UnsupportedError("a masked array would lose its mask; pass pyarrow.array(it), or its data")
        source = numpy.asarray(source, order=None if writable else "C")
        return _from_interface(source, source.__array_interface__, maybe_on_gpu=False)
    # First, since only DLPack makes PyTorch order its stream.
    if hasattr(source, "__dlpack__"):
        return _from_dlpack(source, stream)
    interface = getattr(source, "__cuda_array_interface__", None)
    if interface is not None:
        array = _from_interface(source, interface, maybe_on_gpu=True)
        if interface.get("stream") is not None:
            gpu = resolve("cuda" if array.device == "cpu" else array.device)
            _core.finish(gpu, stream_handle(interface["stream"]))
        return array
    return _from_buffer(source, writable)


def _require_contiguous(shape: Sequence[int], strides: Sequence[int] | None, item_size: int) -> None:
    if strides is None or 0 in shape:
        return
    axes = zip(shape, strides, row_major_strides(shape, item_size), strict=True)
    if any(length > 1 and stride != expected for length, stride, expected in axes):
        raise ArgumentError("the array is not contiguous; use its contiguous() or ascontiguousarray()")


def _from_dlpack(source: Any, stream: int) -> Array:
    kind = source.__dlpack_device__()[0]
    if kind not in (DLPACK_CPU, DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED):
        raise UnsupportedError(f"the array is on {kind!r}, which is neither the CPU nor a CUDA device")
    # PyTorch exports a view that negates as if it did not.
    if callable(getattr(source, "is_neg", None)) and source.is_neg():
        raise ArgumentError("the tensor is a negated view; use its resolve_neg()")
    ordering = {"stream": stream or LEGACY_STREAM} if kind in (DLPACK_CUDA, _DLPACK_MANAGED) else {}
    try:
        capsule = source.__dlpack__(**ordering, max_version=(1, 1))
    except TypeError:  # from before DLPack had versions
        capsule = source.__dlpack__(**ordering)
    memory, shape, strides, dtype = _core.import_dlpack(capsule)
    _require_contiguous(shape, strides, 1)
    return Array(memory, shape, _dtypes.of_dlpack(dtype).name)


def _from_interface(source: object, interface: Mapping[str, Any], maybe_on_gpu: bool) -> Array:
    if interface.get("mask") is not None:
        raise UnsupportedError("a masked array would lose its mask")
    dtype, shape = _dtypes.named(interface["typestr"]), interface["shape"]
    _require_contiguous(shape, interface.get("strides"), dtype.size)
    address, read_only = interface["data"]
    size = math.prod(shape) * dtype.size
    if size and not address:
        raise ArgumentError("the array has no memory")
    return Array(_core.borrow_address(source, address, size, maybe_on_gpu, not read_only), shape, dtype.name)


def _from_buffer(source: Any, writable: bool) -> Array:
    try:
        view = memoryview(source)
    except TypeError:
        raise TypeError(
            "expected an array (DLPack, __cuda_array_interface__ or the buffer protocol), "
            f"not {type(source).__name__}"
        ) from None
    dtype = _dtypes.of_buffer(view)
    if writable and not view.c_contiguous:
        raise ArgumentError("out is not contiguous")
    memory = _core.borrow_buffer(view if view.c_contiguous else view.tobytes())
    return Array(memory, view.shape or (), dtype.name)
