"""Arrays of plain values, and how they reach NumPy, CuPy and PyTorch with no copy."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from . import _core, _dtypes, _text
from ._arguments import LEGACY_STREAM, wrong_type
from ._errors import ArgumentError

DLPACK_CPU = 1
DLPACK_CUDA = 2
_DLPACK_NO_WAIT = -1


def row_major_strides(shape: Sequence[int], item_size: int) -> list[int]:
    return [item_size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def as_bytes(memory: _core.Memory) -> "Array":
    return Array(memory, (memory.size,), "uint8")


def copied(memory: _core.Memory, device: str, stream: int = 0) -> _core.Memory:
    copy = _core.allocate(memory.size, device, stream)
    _core.copy(memory, copy, stream)
    return copy


def host_bytes(memory: _core.Memory, stream: int = 0) -> bytes:
    on_host = memory if memory.device == "cpu" else copied(memory, "cpu", stream)
    return bytes(as_bytes(on_host))


def restore(compressed: bytes, was_on_gpu: bool) -> object:
    """Pickles name this function."""
    from ._compress import decompress

    return decompress(compressed, device="auto" if was_on_gpu else "cpu")


class Result:
    """Memory on a device. It pickles compressed, and comes back on a GPU if it was on one and can."""

    @property
    def device(self) -> str:
        """Its name: "cpu" or "cuda:N"."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Callable[[bytes, bool], object], tuple[bytes, bool]]:
        from ._compress import compress

        return restore, (compress(self).tobytes(), self.device != "cpu")


class TensorExporter(_core.BufferExporter, Result):
    """DLPack, the CUDA array interface, the buffer protocol and `__array__`, for whatever has a tensor."""

    def _tensor(self) -> "Array":
        """Raises BufferError if there is none."""
        raise NotImplementedError

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, index = self.device.partition(":")
        return (DLPACK_CPU, 0) if kind == "cpu" else (DLPACK_CUDA, int(index))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        array = self._tensor()
        memory, dtype = array._memory, array._dtype
        if dtype.dlpack_code is None:
            raise BufferError(f"DLPack has no type for {dtype.name}")
        device = self.device
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != (DLPACK_CPU, 0) or copy is False:
                raise BufferError(f"the array is on {device}, not on DLPack's device {tuple(dl_device)}")
            device, copy = "cpu", True
        consumer = _consumer_stream(stream, device)
        if copy:
            array._order(0)
            memory = copied(memory, device)
        elif consumer is not None:
            array._order(consumer)
        versioned = max_version is not None and max_version[0] >= 1
        strides = row_major_strides(array.shape, 1)
        return _core.export_dlpack(
            memory, array.shape, strides, dtype.dlpack_code, dtype.size * 8, versioned, bool(copy)
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device == "cpu":
            raise AttributeError("an array on the CPU has no __cuda_array_interface__")
        array = self._tensor()
        if array._dtype.typestr is None:
            raise AttributeError(f"__cuda_array_interface__ has no type for {array.dtype}; use DLPack")
        return {
            "version": 3,
            "data": (array._memory.address if array.nbytes else 0, not array._memory.writable),
            "shape": array.shape,
            "strides": None,
            "typestr": array._dtype.typestr,
            "stream": array._stream,
        }

    def _on_host(self) -> "Array":
        if self.device != "cpu":
            raise BufferError(f"the array is on {self.device}; use zipflow.to_host() to read it on the CPU")
        return self._tensor()

    def _buffer(self) -> tuple[_core.Memory, str, int, Sequence[int], Sequence[int]]:
        array = self._on_host()
        dtype = array._dtype
        if dtype.buffer_format is None:
            raise BufferError(f"the buffer protocol has no type for {dtype.name}; use tobytes()")
        strides = row_major_strides(array.shape, dtype.size)
        return array._memory, dtype.buffer_format, dtype.size, array.shape, strides

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        array = self._on_host()
        if array._dtype.typestr is None:
            raise BufferError(f"NumPy has no type for {array.dtype}; use DLPack")
        raw = memoryview(as_bytes(array._memory))
        view = numpy.ndarray(array.shape, array._dtype.typestr, raw)
        return view if dtype is None and not copy else view.astype(dtype or view.dtype, copy=bool(copy))

    def __iter__(self) -> Iterator[Any]:
        # Without it, pandas takes the whole object for one value, and repeats it in each row.
        values: Iterator[Any] = iter(self.__array__())
        return values

    if TYPE_CHECKING:

        def __buffer__(self, flags: int, /) -> memoryview: ...


def _consumer_stream(stream: object, device: str) -> int | None:
    """None if the consumer needs no wait."""
    if stream is not None and not isinstance(stream, int):
        raise wrong_type("stream", "an integer or None", stream)
    if device == "cpu":
        if stream not in (None, _DLPACK_NO_WAIT):
            raise ArgumentError("DLPack takes no stream for an array on the CPU")
        return None
    if stream is None:
        return LEGACY_STREAM
    if stream == 0 or stream < _DLPACK_NO_WAIT:
        raise ArgumentError(f"DLPack forbids the stream {stream}; the legacy default stream is 1")
    return None if stream == _DLPACK_NO_WAIT else stream


class Array(TensorExporter):
    """A contiguous array of any shape, on the CPU or a GPU. Hand it to `numpy.asarray`, `cupy.asarray` or
    `torch.from_dlpack`, which share its memory."""

    # The stream that may still write to it. The library's own results are complete.
    _stream: int | None = None

    def __init__(self, memory: _core.Memory, shape: Sequence[int], dtype: str) -> None:
        """Private: functions such as `decompress` make arrays."""
        if not isinstance(memory, _core.Memory):
            raise TypeError("an Array is not made directly; use zipflow.to_device() or zipflow.decompress()")
        self._memory = memory
        self._shape = tuple(shape)
        self._dtype = _dtypes.named(dtype)
        if min(self._shape, default=0) < 0 or math.prod(self._shape) * self._dtype.size != memory.size:
            raise ArgumentError(f"{memory.size} bytes are no array of {dtype} with the shape {self._shape}")

    def _order(self, stream: int) -> None:
        """Makes work that is queued on `stream` from now on see the array's values."""

    def _tensor(self) -> "Array":
        return self

    @property
    def device(self) -> str:
        return self._memory.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        """A name such as "float32" or "bfloat16", or else NumPy's type string, such as "<M8[ns]"."""
        return self._dtype.name

    @property
    def nbytes(self) -> int:
        return self._memory.size

    def tobytes(self) -> bytes:
        """A copy of its bytes, from any device."""
        self._order(0)
        return host_bytes(self._memory)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array with no dimensions has no length")
        return self._shape[0]

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes

    def __repr__(self) -> str:
        return f"<zipflow.Array on {self.device}: {self.dtype} {self.shape}, {_text.size(self.nbytes)}>"
