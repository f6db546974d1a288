"""A .zf decoder written from docs/format.md and the encodings' pages alone, to keep them honest.

It favours clarity over speed, and asserts what the pages promise about a file's bytes. This module makes
Arrow arrays of what `container` parses and `plans` decodes.
"""

import math
import struct
from itertools import accumulate

import numpy as np
import pyarrow as pa
from buffers import signed
from container import STRINGS, parse
from plans import Decoder


def bitmap(words):
    return pa.py_buffer(np.packbits([word & 1 == 1 for word in words] or [False], bitorder="little"))


def to_arrow(decoder, field, array):
    kind, form = field.type, field.format.decode()
    validity = bitmap(decoder.whole(array.validity[0])) if array.validity else None
    values = [decoder.whole(plan) for plan in array.values]
    assert all(len(plan) == array.length for plan in values)
    children = [to_arrow(decoder, *pair) for pair in zip(field.children, array.children, strict=True)]
    if form in ("n", "+s") or form.startswith("+w:"):
        buffers = []
    elif form == "b":
        buffers = [bitmap(values[0])]
    elif form in ("+l", "+L", "+m"):
        buffers = [pa.py_buffer(np.array([0, *accumulate(values[0])], "<i8" if form == "+L" else "<i4"))]
    elif array.values[0].kind == STRINGS:
        buffers = pa.array(values[0], pa.binary()).cast(binary_type(kind, form)).buffers()[1:]
    else:
        width = kind.bit_width // 8
        if len(values) == 1:
            numbers = [signed(word, 64) for word in values[0]]
        else:
            numbers = [sum(w << 64 * k for k, w in enumerate(words)) for words in zip(*values, strict=True)]
        buffers = [pa.py_buffer(b"".join((n % 256**width).to_bytes(width, "little") for n in numbers))]
    if field.values:
        return pa.DictionaryArray.from_buffers(kind, array.length, [validity, *buffers], field.dictionary)
    result = pa.Array.from_buffers(kind, array.length, [validity, *buffers], array.nulls, children=children)
    if array.bounds:
        valid = [value for value, kept in zip(values[0], result.is_valid().to_pylist(), strict=True) if kept]
        check_bounds(kind, array, valid)
    return result


def check_bounds(kind, array, valid):
    """`valid` is what the array's plan holds where it is not null."""
    (plan,), (bounds,) = array.values, array.bounds
    if plan.kind == STRINGS:
        keys = [int.from_bytes(value[:8].ljust(8, b"\0"), "big") for value in valid]
    elif pa.types.is_floating(kind):
        keys, bounds = [float_key(w, kind.bit_width) for w in valid], [float_key(w, 64) for w in bounds]
    elif pa.types.is_boolean(kind) or pa.types.is_unsigned_integer(kind):
        keys = [word % 2**kind.bit_width for word in valid]
    else:
        bits = min(kind.bit_width, 64)
        keys, bounds = [signed(word % 2**bits, bits) for word in valid], [signed(w, 64) for w in bounds]
    assert [*bounds] == [min(keys), max(keys)], "wrong bounds"


def float_key(word, bits):
    (value,) = struct.unpack({32: "<f", 64: "<d"}[bits], word.to_bytes(bits // 8, "little"))
    return (1, 0) if math.isnan(value) else (0, value)


def binary_type(kind, form):
    """The type with the same buffers as `kind` that takes any bytes."""
    return {"u": pa.binary(), "U": pa.large_binary(), "vu": pa.binary_view()}.get(form, kind)


def read_table(data):
    """The table in the bytes of a .zf file."""
    file = parse(data)
    for field, array in file.dictionaries:
        field.dictionary = to_arrow(Decoder(), field.values[0], array)
    shared = [(table, Decoder().whole(table.plan)) for table in file.shared]
    groups = [to_arrow(Decoder(group.children, shared), file.table, group) for group in file.row_groups]
    schema = pa.Schema._import_from_c(file.table.export())
    return pa.Table.from_batches(map(pa.RecordBatch.from_struct_array, groups), schema)
