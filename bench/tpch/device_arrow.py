"""Arrow's C Device interface, for what neither pyarrow nor a Column offers on a GPU: decimals as arrays of
integers, and a record batch over memory that we filled."""

import ctypes
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import pyarrow as pa
import zipflow

from .machine import Array

ARROW_DEVICE_CUDA = 2


class _Array(ctypes.Structure):
    pass


_Array._fields_ = [
    ("length", ctypes.c_int64),
    ("null_count", ctypes.c_int64),
    ("offset", ctypes.c_int64),
    ("n_buffers", ctypes.c_int64),
    ("n_children", ctypes.c_int64),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(_Array))),
    ("dictionary", ctypes.c_void_p),
    ("release", ctypes.c_void_p),
    ("private_data", ctypes.c_void_p),
]


class _DeviceArray(ctypes.Structure):
    """Its first fields."""

    _fields_ = [("array", _Array), ("device_id", ctypes.c_int64), ("device_type", ctypes.c_int32)]


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _contents(capsule: object) -> _DeviceArray:
    return _DeviceArray.from_address(_capsule_pointer(capsule, b"arrow_device_array"))


class _Integers:
    """What NumPy or CuPy takes for an array, and keeps for as long as that lives."""

    def __init__(self, owner: object, address: int, count: int, width: int) -> None:
        self._owner = owner
        interface = {"version": 3, "data": (address, False), "shape": (count,), "typestr": f"<i{width}"}
        self.__array_interface__ = self.__cuda_array_interface__ = interface


def columns_of(batch: zipflow.Batch, arrays: ModuleType) -> dict[str, Array]:
    """With no copy. Dates and 8-byte decimals become arrays of integers, and text stays a Column."""
    capsule = batch.__arrow_c_device_array__()[1]
    children = _contents(capsule).array.children
    columns: dict[str, Any] = {}
    for place, field in enumerate(pa.schema(batch)):
        if field.type in (pa.string(), pa.large_string()):
            columns[field.name] = batch[place]
            continue
        child, width = children[place].contents, field.type.byte_width
        if child.null_count != 0 or width > 8 or pa.types.is_floating(field.type):
            raise TypeError(
                f"{field.name} is {field.type} with {child.null_count} nulls, and no array of integers"
            )
        if child.length == 0:
            columns[field.name] = arrays.empty(0, f"<i{width}")
            continue
        address = child.buffers[1] + child.offset * width
        columns[field.name] = arrays.asarray(_Integers(capsule, address, child.length, width))
    return columns


class CopiedBatch:
    """A record batch with no nulls whose buffers, in their order, have been copied to these addresses."""

    def __init__(self, original: pa.RecordBatch, addresses: Sequence[int], device: str) -> None:
        self._original, self._addresses, self._device = original, addresses, device

    def __arrow_c_device_array__(self, requested_schema: object = None) -> tuple[object, object]:
        schema, capsule = self._original.__arrow_c_device_array__()
        exported, addresses = _contents(capsule), iter(self._addresses)
        if self._device != "cpu":
            exported.device_type, exported.device_id = ARROW_DEVICE_CUDA, int(self._device.partition(":")[2])
        for child in exported.array.children[: exported.array.n_children]:
            for buffer in range(1, child.contents.n_buffers):
                child.contents.buffers[buffer] = next(addresses)
        return schema, capsule
