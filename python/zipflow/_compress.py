"""Compressing an array where it lies, and decompressing it on any device.

Plain bytes and Arrow data become just what the C++ library writes. Other arrays get a label in front, with
their type and shape; docs/python.md has its layout."""

import json
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any, TypeVar, overload

from . import _core, _dtypes
from ._arguments import StreamLike, count, resolve, stream_handle, thread_count
from ._array import Array, as_bytes, copied, host_bytes
from ._arrow import array_of, is_arrow
from ._batch import wrap
from ._borrow import borrow, borrow_output
from ._errors import ArgumentError, CorruptError, TooSmallError, UnsupportedError

Out = TypeVar("Out")

_ARROW_MAGIC = b"\x89ZFA"
_LABEL_MAGIC = b"\x89ZFN"
_LABEL_VERSION = 1
_LABEL_HEAD = struct.Struct("<4sIII")  # magic, version, size of the label, CRC-32 of its text
_ALIGNMENT = 16
_LONGEST_LABEL = 1024


def element_width(array: Array, width: int) -> int:
    """The caller's, or else the type's."""
    return count("width", width, bits=16) or array._dtype.width


def _label(array: Array) -> bytes:
    if array.dtype == "uint8" and len(array.shape) == 1:
        return b""
    text = json.dumps({"dtype": array.dtype, "shape": array.shape}).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    size = _LABEL_HEAD.size + len(text)
    if size > _LONGEST_LABEL:
        raise UnsupportedError(f"an array of {len(array.shape)} dimensions is not supported")
    return _LABEL_HEAD.pack(_LABEL_MAGIC, _LABEL_VERSION, size, zlib.crc32(text)) + text


def _read_label(head: bytes) -> tuple[int, str, list[int]]:
    """Its size, the type and the shape."""
    try:
        _, version, size, checksum = _LABEL_HEAD.unpack_from(head)
        if version != _LABEL_VERSION:
            raise UnsupportedError(f"decompress: the array's label has the unknown version {version}")
        text = head[_LABEL_HEAD.size : size]
        if size <= len(head) and zlib.crc32(text) == checksum:
            label = json.loads(text)
            return size, _dtypes.named(label["dtype"]).name, [count("a length", n) for n in label["shape"]]
    except (struct.error, ValueError, TypeError, KeyError, RecursionError):
        pass
    raise CorruptError("decompress: the array's label is damaged")


def _after(memory: _core.Memory, start: int) -> _core.Memory:
    return memory.slice(start, memory.size - start)


class _Input:
    """An array or Arrow data that is about to be compressed."""

    def __init__(self, data: object, width: int, threads: int, stream: int) -> None:
        self.source = array_of(data, threads) if is_arrow(data) else borrow(data, stream)
        self.device = resolve(self.source.device)
        self.stream = stream
        if isinstance(self.source, Array):
            self.label, width = _label(self.source), element_width(self.source, width)
        elif width:
            raise ArgumentError("Arrow data takes no width, since its types give one")
        else:
            self.label = b""
        self.request = _core.request(self.device, stream, width, threads, None)

    def bound(self) -> int:
        if isinstance(self.source, Array):
            return len(self.label) + _core.compress_bound(self.source.nbytes)
        return _core.compress_arrow_bound(self.source, self.request)

    def write(self, room: _core.Memory) -> _core.Memory:
        """Returns the part of `room` that it filled."""
        if not isinstance(self.source, Array):
            return room.slice(0, _core.compress_arrow(self.source, room, self.request))
        source, start = self.source._memory, len(self.label)
        _require_room(room, start)
        if max(room.address, source.address) < min(room.address + start, source.address + source.size):
            raise ArgumentError("compress: the input and the output overlap")
        size = _core.compress(source, _after(room, start), self.request)
        if self.label:
            _core.copy(_core.borrow_buffer(self.label), room.slice(0, start), self.stream)
        return room.slice(0, start + size)


def _require_room(room: _core.Memory, size: int) -> None:
    if room.size < size:
        raise TooSmallError(f"compress: out has {room.size} bytes, and at least {size} are needed")


def compress_bound(data: object) -> int:
    """An `out` of this many bytes is never too small for `compress(data)`."""
    if isinstance(data, Iterator) and is_arrow(data):
        raise ArgumentError("compress_bound would use up this reader; read it into a table first")
    return _Input(data, 0, 0, 0).bound()


def compress(
    data: object, *, out: object = None, width: int = 0, threads: int = 0, stream: StreamLike = None
) -> Array:
    """Compresses an array or Arrow data on the device that holds it. The result is an array of bytes there,
    which records the type and the shape.

    out: a contiguous array of any type, on any device. The result is then a view of its first bytes.
    width: of an element, in bytes, where `data` has it as plain bytes; 0 guesses it.
    threads: on the CPU; 0 uses every core.
    """
    handle = stream_handle(stream)
    room = None if out is None else borrow(out, handle, writable=True)._memory
    source = _Input(data, width, thread_count(threads), handle)
    if room is not None and room.device == source.device:
        result = source.write(room)
    else:
        written = source.write(_core.allocate(source.bound(), source.device, handle))
        if room is None:
            room = _core.allocate(written.size, source.device, handle)
        _require_room(room, written.size)
        result = room.slice(0, written.size)
        _core.copy(written, result, handle)
    return as_bytes(result)


@overload
def decompress(
    data: object, *, out: None = None, device: str | None = None, threads: int = 0, stream: StreamLike = None
) -> Any: ...
@overload
def decompress(data: object, *, out: Out, threads: int = 0, stream: StreamLike = None) -> Out: ...
def decompress(
    data: object,
    *,
    out: object = None,
    device: str | None = None,
    threads: int = 0,
    stream: StreamLike = None,
) -> Any:
    """Verifies what `compress` wrote, and returns it as an Array, or for Arrow data as a Column or a Batch.

    out: a contiguous array of the same type and shape, or bytes of the same size. It is filled and returned.
    device: where to decompress; by default where `out` is, or else `data`. Only compressed bytes travel.
    """
    handle, threads = stream_handle(stream), thread_count(threads)
    if out is not None and device is not None:
        raise ArgumentError("give out or device, not both")
    memory = borrow(data, handle)._memory
    head = host_bytes(memory.slice(0, min(memory.size, _LONGEST_LABEL)), handle)
    target = None if out is None else borrow(out, handle, writable=True)
    device = resolve(device) if device is not None else (memory if target is None else target).device
    if device != memory.device:
        memory = copied(memory, device, handle)
    request = _core.request(device, handle, 0, threads, None)

    if head.startswith(_ARROW_MAGIC):
        if out is not None:
            raise ArgumentError("decompress: these bytes hold Arrow data, which takes no out")
        return wrap(_core.decompress_arrow(memory, request))

    start, dtype, shape = _read_label(head) if head.startswith(_LABEL_MAGIC) else (0, "uint8", None)
    memory = _after(memory, start)
    size = _core.decompressed_size(memory, request)
    shape = [size] if shape is None else shape
    if math.prod(shape) * _dtypes.named(dtype).size != size:
        raise CorruptError(f"decompress: the array's label does not fit its {size} bytes")
    if target is None:
        result = Array(_core.allocate(size, device, handle), shape, dtype)
    else:
        result = borrow_output(target, handle, shape, dtype)
    _core.decompress(memory, result._memory, request)
    return result if out is None else out
