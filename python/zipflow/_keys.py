"""Seeing arrays and collections of integers as the keys for `x IN $name`."""

import array
from collections.abc import Collection, Set
from typing import Any, NamedTuple

from . import _core, _dtypes, _text
from ._array import copied
from ._arrow import array_in_place, host_copy, is_arrow
from ._borrow import borrow_vector
from ._errors import ArgumentError

_INT64, _INT32, _BITMAP, _MASK = range(4)  # as C++ numbers the forms
_FORMS = {"int64": _INT64, "int32": _INT32, "bool": _MASK}
_OTHER_INTEGERS = ("int8", "int16", "uint8", "uint16", "uint32", "uint64")


class KeySet(NamedTuple):
    form: int
    memory: _core.Memory
    size: int  # in keys, bits or bytes


def key_set(values: object, stream: int) -> KeySet:
    if isinstance(values, Set | list | tuple | range):
        return _of_collection(values)
    if isinstance(values, str | bytes):
        raise _wrong_kind(type(values).__name__)
    if is_arrow(values):
        return _of_arrow(array_in_place(values, 0, stream), stream)
    vector = borrow_vector(values, stream)
    # An empty list becomes an array of floats in NumPy, and of nulls in Arrow.
    return _of_values(vector._memory, vector.dtype, stream) if len(vector) else _of_collection(())


def _wrong_kind(kind: str) -> TypeError:
    return TypeError(f"expected integers or an array of booleans, not {kind}")


def _of_collection(values: Collection[Any]) -> KeySet:
    kinds = set(map(type, values))
    if type(None) in kinds:
        raise ArgumentError("they hold a null")
    for kind in kinds:
        # True would be the key 1 here, and a place in an array.
        if kind.__name__ in ("bool", "bool_") or not hasattr(kind, "__index__"):
            raise _wrong_kind(f"a {type(values).__name__} that holds {kind.__name__}")
    try:
        return KeySet(_INT64, _core.borrow_buffer(array.array("q", values)), len(values))
    except OverflowError:
        outlier = max(values) if max(values) >= 1 << 63 else min(values)
        raise ArgumentError(f"{outlier} does not fit int64") from None


def _of_arrow(data: _core.ArrowData, stream: int) -> KeySet:
    if data.length == 0:
        return _of_collection(())
    if data.null_count < 0:
        data = host_copy(data)
    if data.null_count > 0:
        raise ArgumentError(f"they hold {_text.plural(data.null_count, 'null')}")
    if data.schema.format == "b":
        bits = data.bits()
        return KeySet(_BITMAP, bits, data.length) if bits else _of_arrow(host_copy(data), stream)
    dtype = _text.type_name(data.schema)
    if dtype not in (*_FORMS, *_OTHER_INTEGERS):
        raise _wrong_kind(dtype)
    return _of_values(data.values(_dtypes.named(dtype).size), dtype, stream)


def _of_values(memory: _core.Memory, dtype: str, stream: int) -> KeySet:
    width = _dtypes.named(dtype).size
    if dtype in _FORMS:
        return KeySet(_FORMS[dtype], memory, memory.size // width)
    if dtype not in _OTHER_INTEGERS:
        raise _wrong_kind(dtype)
    on_host = memory if memory.device == "cpu" else copied(memory, "cpu", stream)
    return KeySet(_INT64, _core.widen_keys(on_host, width, dtype.startswith("int")), memory.size // width)
