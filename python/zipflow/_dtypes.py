"""Element types, as each exchange protocol spells them."""

import re
from typing import NamedTuple

from ._errors import UnsupportedError


class DataType(NamedTuple):
    name: str
    size: int
    dlpack_code: int | None = None
    typestr: str | None = None  # NumPy's and the CUDA array interface's
    buffer_format: str | None = None

    @property
    def width(self) -> int:
        """For the codec. 0 makes it guess, since bytes may hold anything."""
        size = self.size // 2 if self.name.startswith("complex") else self.size
        return size if size in (2, 4, 8) else 0


_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_NAMED = (
    DataType("bool", 1, 6, "|b1", "?"),
    DataType("int8", 1, 0, "|i1", "b"),
    DataType("int16", 2, 0, "<i2", "h"),
    DataType("int32", 4, 0, "<i4", "i"),
    DataType("int64", 8, 0, "<i8", "l"),
    DataType("uint8", 1, 1, "|u1", "B"),
    DataType("uint16", 2, 1, "<u2", "H"),
    DataType("uint32", 4, 1, "<u4", "I"),
    DataType("uint64", 8, 1, "<u8", "L"),
    DataType("float16", 2, 2, "<f2", "e"),
    DataType("float32", 4, 2, "<f4", "f"),
    DataType("float64", 8, 2, "<f8", "d"),
    DataType("bfloat16", 2, 4),
    DataType("complex32", 4, 5),
    DataType("complex64", 8, 5, "<c8", "Zf"),
    DataType("complex128", 16, 5, "<c16", "Zd"),
    *(DataType(f"float8_{name}", 1, code) for code, name in enumerate(_FLOAT8, start=7)),
)
_BY_NAME = {spelling: dtype for dtype in _NAMED for spelling in (dtype.name, dtype.typestr) if spelling}
_BY_DLPACK = {(dtype.dlpack_code, dtype.size * 8, 1): dtype for dtype in _NAMED}
_KIND_OF_FORMAT = {
    **dict.fromkeys("bhilqn", "i"),
    **dict.fromkeys("BHILQNc", "u"),
    **dict.fromkeys("efdg", "f"),
    **dict.fromkeys(("Zf", "Zd", "Zg"), "c"),
    "?": "b",
}
# Dates, text of a fixed length and big-endian numbers, which only NumPy has. Not objects or records.
_OTHER_TYPESTR = re.compile(r"[<>|]([iufcmMSU])([0-9]{1,9})(\[\w+\])?")


def named(name: str) -> DataType:
    """For a name such as "float32", or a NumPy type string such as "<M8[ns]"."""
    if name in _BY_NAME:
        return _BY_NAME[name]
    match = _OTHER_TYPESTR.fullmatch(name)
    if not match:
        raise UnsupportedError(f"arrays of the type {name!r} are not supported; view it as a plain type")
    return DataType(name, int(match[2]) * (4 if match[1] == "U" else 1), typestr=name)


def of_dlpack(code_bits_lanes: tuple[int, int, int]) -> DataType:
    if code_bits_lanes not in _BY_DLPACK:
        raise UnsupportedError(f"DLPack's type {code_bits_lanes} is not supported; view the array as bytes")
    return _BY_DLPACK[code_bits_lanes]


def of_buffer(view: memoryview) -> DataType:
    order, code = view.format[:-1], view.format[-1:]
    if order.endswith("Z"):
        order, code = order[:-1], "Z" + code
    if order not in ("", "@", "=", "<", ">", "!") or code not in _KIND_OF_FORMAT:
        raise UnsupportedError(
            f"buffers of the format {view.format!r} are not supported; pass numpy.asarray(it), or its bytes"
        )
    # By the item's size, since that of a code depends on the order.
    mark = "|" if view.itemsize == 1 else ">" if order in (">", "!") else "<"
    return named(f"{mark}{_KIND_OF_FORMAT[code]}{view.itemsize}")
