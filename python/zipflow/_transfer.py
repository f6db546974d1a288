"""Moving data that was never packed between the host and a GPU, encoded on the way where that is faster."""

from typing import Any, TypeVar, overload

from . import _core
from ._arguments import StreamLike, resolve, stream_handle, thread_count
from ._array import Array
from ._arrow import array_of, feed_of, is_arrow
from ._batch import wrap
from ._borrow import borrow, borrow_output
from ._compress import element_width
from ._errors import ArgumentError
from ._system import Trace, core_trace

Out = TypeVar("Out")


def _require_no_buffer_options(out: object, width: int) -> None:
    if out is not None or width:
        raise ArgumentError("Arrow data takes neither out nor width")


def _require_on_host(name: str, device: str) -> None:
    if device != "cpu":
        raise ArgumentError(f"{name} is on {device}, and must be in host memory")


@overload
def to_device(
    data: object,
    device: str = "auto",
    *,
    out: None = None,
    width: int = 0,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Any: ...
@overload
def to_device(
    data: object,
    device: str = "auto",
    *,
    out: Out,
    width: int = 0,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Out: ...
def to_device(
    data: object,
    device: str = "auto",
    *,
    out: object = None,
    width: int = 0,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Any:
    """Copies an array in host memory to a GPU as an Array, or Arrow data as a Column or a Batch, and returns
    when it is complete. With no GPU, "auto" makes a copy on the CPU.

    out: a contiguous array of the same type and shape, or bytes of the same size. It is filled and returned.
    width: of an element, in bytes, where `data` has it as plain bytes; 0 guesses it.
    threads: that encode; 0 uses every core.
    """
    handle, threads, recorder = stream_handle(stream), thread_count(threads), core_trace(trace)
    if is_arrow(data):
        _require_no_buffer_options(out, width)
        request = _core.request(resolve(device), handle, 0, threads, recorder)
        feed = feed_of(data)
        _require_on_host("the data", feed.device)
        return wrap(_core.feed_to_device(feed, request))

    source = borrow(data, handle)
    _require_on_host("the data", source.device)
    if out is None:
        target = Array(_core.allocate(source.nbytes, resolve(device), handle), source.shape, source.dtype)
    else:
        target = borrow_output(out, handle, source.shape, source.dtype)
        if device != "auto" and resolve(device) != target.device:
            raise ArgumentError(f"out is on {target.device}, not on {device}")
    request = _core.request(target.device, handle, element_width(source, width), threads, recorder)
    _core.to_device(source._memory, target._memory, request)
    return target if out is None else out


@overload
def to_host(
    data: object,
    *,
    out: None = None,
    width: int = 0,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Any: ...
@overload
def to_host(
    data: object,
    *,
    out: Out,
    width: int = 0,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Out: ...
def to_host(
    data: object,
    *,
    out: object = None,
    width: int = 0,
    threads: int = 0,
    stream: StreamLike = None,
    trace: Trace | None = None,
) -> Any:
    """The reverse of `to_device`. What is in host memory already is copied."""
    handle, threads, recorder = stream_handle(stream), thread_count(threads), core_trace(trace)
    if is_arrow(data):
        _require_no_buffer_options(out, width)
        arrow = array_of(data, threads)
        request = _core.request(resolve(arrow.device), handle, 0, threads, recorder)
        return wrap(_core.arrow_to_host(arrow, request))

    source = borrow(data, handle)
    if out is None:
        target = Array(_core.allocate(source.nbytes, "cpu", handle), source.shape, source.dtype)
    else:
        target = borrow_output(out, handle, source.shape, source.dtype)
        _require_on_host("out", target.device)
    request = _core.request(source.device, handle, element_width(source, width), threads, recorder)
    _core.to_host(source._memory, target._memory, request)
    return target if out is None else out
