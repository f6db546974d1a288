"""Reading HDF5 datasets and Zarr arrays. Their own libraries say where the chunks lie, and no more."""

import math
import sys
from typing import Any, Literal, TypeVar, overload

from .. import _core, _dtypes
from .._arguments import StreamLike, count, limit, naming, resolve, stream_handle, thread_count, wrong_type
from .._array import Array
from .._borrow import borrow_output
from .._errors import ArgumentError, UnsupportedError
from .._system import Trace, core_trace
from .._transfer import to_device
from ._selection import Selection, select

Out = TypeVar("Out")
Decoder = Literal["auto", "cpu", "gpu"]


@overload
def read_array(
    source: object,
    selection: Selection = ...,
    *,
    device: str = "auto",
    out: None = None,
    decoder: Decoder = "auto",
    memory_limit: int | None = None,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Array: ...
@overload
def read_array(
    source: object,
    selection: Selection = ...,
    *,
    device: str = "auto",
    out: Out,
    decoder: Decoder = "auto",
    memory_limit: int | None = None,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Out: ...
def read_array(
    source: Any,
    selection: Selection = ...,
    *,
    device: str = "auto",
    out: object = None,
    decoder: Decoder = "auto",
    memory_limit: int | None = None,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Any:
    """The values of `source[selection]`, for an h5py.Dataset or a zarr.Array, in this machine's byte order.

    selection: integers, slices with positive steps and an ellipsis, such as `numpy.s_[10:, ..., 0]`.
    device: where the result goes; "auto" is the first GPU, or else the CPU.
    out: a contiguous array of the result's type and shape, or bytes of its size. It is filled and returned.
    decoder: what decodes the chunks of a result on a GPU; "auto" is the side that should finish first.
    memory_limit: of the working memory, in bytes; None takes up to 4 GiB.
    threads: that read and decode; 0 uses every core.
    """
    if _is_instance(source, "h5py", "Dataset"):
        from ._hdf5 import describe
    elif _is_instance(source, "zarr", "Array"):
        from ._zarr import describe
    else:
        raise wrong_type("source", "an h5py.Dataset or a zarr.Array", source)
    handle, threads, recorder = stream_handle(stream), thread_count(threads), core_trace(trace)
    memory_limit = limit("memory_limit", memory_limit)

    with naming(repr(source.name)):
        if source.shape is None or source.dtype.kind not in "biufcmMSU":
            kind = "with no shape" if source.shape is None else f"of the type {source.dtype}"
            raise UnsupportedError(f"arrays {kind} are not supported")
        dtype = source.dtype.newbyteorder("=")
        ranges, shape = select(source.shape, selection)
        target = _target(out, device, handle, shape, _dtypes.named(dtype.str))
        side = _side(decoder, target.device)
        stored = describe(source, ranges)
    if stored is not None:
        stored.read(ranges, target._memory, side, handle, threads, memory_limit, recorder)
    elif target.nbytes:
        values = source[(*(slice(axis.start, axis[-1] + 1, axis.step) for axis in ranges), ...)]
        values = values.astype(dtype, copy=False).reshape(shape)
        to_device(values, out=target, threads=threads, stream=stream, trace=trace)
    return target if out is None else out


def _is_instance(source: object, module: str, name: str) -> bool:
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _target(out: object, device: str, stream: int, shape: list[int], dtype: _dtypes.DataType) -> Array:
    if out is None:
        size = count("the result's size", math.prod(shape) * dtype.size)
        return Array(_core.allocate(size, resolve(device), stream), shape, dtype.name)
    target = borrow_output(out, stream, shape, dtype.name)
    if device != "auto" and resolve(device) != target.device:
        raise ArgumentError(f"out is on {target.device}, not on {device}")
    return target


def _side(decoder: str, device: str) -> str:
    if decoder not in ("auto", "cpu", "gpu"):
        raise ArgumentError(f'decoder is {decoder!r}; use "auto", "cpu" or "gpu"')
    if decoder == "gpu" and device == "cpu":
        raise ArgumentError("a GPU decodes only a result that lies on it")
    return device if decoder == "gpu" else decoder
