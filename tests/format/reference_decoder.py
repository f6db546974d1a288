"""A .zf decoder written from docs/format.md and the encodings' pages alone, to keep them honest.

It favours clarity over speed, and asserts what the pages promise about a file's bytes.
"""

import ctypes
import io
import struct
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest as checksum

MAGIC = bytes.fromhex("89 5A 46 4C 4F 57 0D 0A")
TILE = 2048
WORD32, WORD64, OFFSETS, STRINGS = range(4)


class Reader(io.BytesIO):
    def number(self):
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def text(self):
        return self.read(self.number())

    def list(self, item):
        return [item() for _ in range(self.number())]

    def padded(self, size, multiple):
        data = self.read(size)
        assert len(data) == size, "truncated"
        assert not any(self.read(-self.tell() % multiple)), "padding is not zeros"
        return data


class ArrowSchema(ctypes.Structure):
    """The struct of the Arrow C Data interface."""

    _fields_ = [
        *[(name, ctypes.c_char_p) for name in ["format", "name", "metadata"]],
        *[(name, ctypes.c_int64) for name in ["flags", "n_children"]],
        *[(name, ctypes.c_void_p) for name in ["children", "dictionary", "release", "private_data"]],
    ]


@ctypes.CFUNCTYPE(None, ctypes.POINTER(ArrowSchema))
def release(schema):
    schema.contents.release = None


class Field:
    def __init__(self, footer):
        self.name, self.format, self.metadata = footer.text(), footer.text(), footer.text()
        self.flags = footer.number()
        self.children = footer.list(lambda: Field(footer))
        self.values = footer.list(lambda: Field(footer))
        self.dictionary = None
        self.type = pa.DataType._import_from_c(self.export())

    def export(self):
        """The address of this field as an ArrowSchema, good until the next call."""
        self.pointers = (ctypes.c_void_p * len(self.children))(*[child.export() for child in self.children])
        self.schema = ArrowSchema(self.format, self.name, self.metadata or None, self.flags)
        self.schema.n_children, self.schema.children = len(self.children), ctypes.addressof(self.pointers)
        self.schema.dictionary = self.values[0].export() if self.values else None
        self.schema.release = ctypes.cast(release, ctypes.c_void_p)
        return ctypes.addressof(self.schema)

    def with_dictionaries(self):
        for field in self.children + self.values:
            yield from field.with_dictionaries()
        if self.values:
            yield self


class Plan:
    def __init__(self, footer, chunk):
        self.id, self.kind, self.count = footer.number(), footer.number(), footer.number()
        self.total = footer.number() if self.kind in (OFFSETS, STRINGS) else None
        self.parameters = footer.list(footer.number)
        self.buffers = [chunk.padded(size, 16) for size in footer.list(footer.number)]
        self.children = footer.list(lambda: Plan(footer, chunk))
        self.bits = 64 if self.kind == WORD64 else 32

    def ids(self):
        return {self.id}.union(*[child.ids() for child in self.children])


@dataclass
class Array:
    length: int
    nulls: int
    bounds: list
    validity: list[Plan]
    values: list[Plan]
    children: list["Array"]

    def ids(self):
        return set().union(*[part.ids() for part in self.validity + self.values + self.children])


def read_array(footer, chunk, field):
    length, nulls = footer.number(), footer.number()
    bounds = footer.list(lambda: (footer.number(), footer.number()))
    validity = [Plan(footer, chunk)] if nulls and field.format != b"n" else []
    values = footer.list(lambda: Plan(footer, chunk))
    children = [read_array(footer, chunk, child) for child in field.children]
    return Array(length, nulls, bounds, validity, values, children)


def read_chunk(footer, body, field):
    size, expected = footer.number(), int.from_bytes(footer.read(8), "little")
    chunk = Reader(body.read(size))
    assert checksum(chunk.getvalue()) == expected, "wrong chunk checksum"
    array = read_array(footer, chunk, field)
    chunk.padded(0, 64)
    assert chunk.tell() == size
    assert size % 64 == 0
    return array


def parse(data):
    """The table's field, the arrays of each row group, and each dictionary's field and array."""
    assert data[:64] == (MAGIC + struct.pack("<I", 1)).ljust(64, b"\0"), "wrong header"
    size, expected, magic = struct.unpack("<QQ8s", data[-24:])
    assert magic == MAGIC, "wrong trailer"
    body, footer = Reader(data[64 : -24 - size]), Reader(data[-24 - size : -24])
    assert checksum(footer.getvalue()) == expected, "wrong footer checksum"
    table = Field(footer)

    def row_group():
        rows = footer.number()
        arrays = [read_chunk(footer, body, column) for column in table.children]
        return Array(rows, 0, [], [], [], arrays)

    row_groups = footer.list(row_group)
    dictionaries = [(f, read_chunk(footer, body, f.values[0])) for f in table.with_dictionaries()]
    assert body.read() == footer.read() == b""
    return table, row_groups, dictionaries


def integers(buffer, width):
    return np.frombuffer(buffer, f"<u{width}").tolist()


def signed(word, bits):
    return word - (word >> (bits - 1) << bits)


def cut(values, starts):
    assert (starts[0], starts[-1]) == (0, len(values))
    assert starts == sorted(starts)
    return [values[begin:end] for begin, end in pairwise(starts)]


def whole_tiles(count):
    return [*range(0, count, TILE), count]


def decode_whole(plan):
    """All values of a root, or of a child in the role `own`."""
    return [value for tile in decode(plan, whole_tiles(plan.count)) for value in tile]


def decode(plan, starts):
    """A list for each tile that `starts` marks out: of words, of lengths (for offsets) or of bytes."""
    if plan.kind == STRINGS:
        tiles = decode_strings(plan, starts)
    elif plan.kind == OFFSETS:
        assert plan.id == 12, f"unknown encoding {plan.id}"
        tiles = decode(plan.children[0], starts)
        assert integers(plan.buffers[0], 4) == [0, *accumulate(map(sum, tiles))]
        assert sum(map(sum, tiles)) == plan.total
    else:
        assert all(child.bits <= plan.bits for child in plan.children)
        modulus = 1 << plan.bits
        tiles = [[word % modulus for word in tile] for tile in decode_words(plan, starts)]
    assert [0, *accumulate(map(len, tiles))] == starts
    assert starts[-1] == plan.count
    return tiles


def decode_words(plan, starts):
    """Yields each tile's values, before they wrap."""
    sizes = [end - begin for begin, end in pairwise(starts)]

    def children(starts):
        return zip(*[decode(child, starts) for child in plan.children], strict=True)

    match plan.id, plan.parameters, plan.buffers:
        case 1, [width], [values]:  # plain
            yield from cut(integers(values, width), starts)
        case 2, [value], []:  # constant
            yield from ([value] * size for size in sizes)
        case 3, [], [widths, positions, bits]:  # bitpack
            for size, width, position in zip(sizes, widths, integers(positions, 4), strict=True):
                end = position + (size * width + 127) // 128
                assert 16 * (end + 1) <= len(bits)
                packed = int.from_bytes(bits[16 * position : 16 * end], "little")
                yield [(packed >> i * width) & ((1 << width) - 1) for i in range(size)]
        case 4, [factor], [bases]:  # for
            for base, [steps] in zip(integers(bases, plan.bits // 8), children(starts), strict=True):
                yield [base + factor * step for step in steps]
        case 5, [], []:  # zigzag
            for [folded] in children(starts):
                yield [(word >> 1) ^ -(word & 1) for word in folded]
        case 6, [], [groups]:  # patches
            positions, values = [decode(child, integers(groups, 4)) for child in plan.children[1:]]
            for tile, where, what in zip(decode(plan.children[0], starts), positions, values, strict=True):
                assert where == sorted(set(where))
                for position, value in zip(where, what, strict=True):
                    tile[position] = value
                yield tile
        case 7, [], [bases]:  # delta
            for base, [deltas] in zip(integers(bases, plan.bits // 8), children(starts), strict=True):
                yield [base + total for total in accumulate(deltas)]
        case 8, [], [groups]:  # rle
            for runs in children(integers(groups, 4)):
                yield [value for value, length in zip(*runs, strict=True) for _ in range(length)]
        case 9, [], [groups]:  # ramp
            for runs in children(integers(groups, 4)):
                yield [start + j * stride for start, stride, n in zip(*runs, strict=True) for j in range(n)]
        case 10, [], []:  # dict
            yield from look_up(plan, starts)
        case 11, [exponent], []:  # alp
            for digits, corrections in children(starts):
                floats = np.array([float(signed(word, plan.bits)) / float(10**exponent) for word in digits])
                words = integers(floats.astype(f"<f{plan.bits // 8}"), plan.bits // 8)
                yield [word + correction for word, correction in zip(words, corrections, strict=True)]
        case _:
            raise AssertionError(f"unknown encoding {plan.id}")


def look_up(plan, starts):
    values, codes = plan.children
    entries = decode_whole(values)
    assert len(entries) <= plan.count
    return [[entries[code] for code in tile] for tile in decode(codes, starts)]


def decode_strings(plan, starts):
    match plan.id, plan.parameters, plan.buffers, plan.children:
        case 13, [], [text], [offsets]:  # plain
            pass
        case 14, [_], [byte_starts], _:  # dict
            tiles = look_up(plan, starts)
            assert integers(byte_starts, 4) == [0, *accumulate(sum(map(len, tile)) for tile in tiles)]
            return tiles
        case 15, [_], [byte_starts], [codes, offsets, vocabulary]:  # tokens
            tokens = decode_whole(vocabulary)
            parts = [b"".join(tokens[code] for code in t) for t in decode(codes, whole_tiles(codes.count))]
            assert integers(byte_starts, 4) == [0, *accumulate(map(len, parts))]
            text = b"".join(parts)
        case _:
            raise AssertionError(f"unknown encoding {plan.id}")
    assert len(text) == plan.total == offsets.total
    stream = io.BytesIO(text)
    return [[stream.read(length) for length in tile] for tile in decode(offsets, starts)]


def bitmap(words):
    return pa.py_buffer(np.packbits([word & 1 == 1 for word in words] or [False], bitorder="little"))


def to_arrow(field, array):
    kind, form = field.type, field.format.decode()
    validity = bitmap(decode_whole(array.validity[0])) if array.validity else None
    values = [decode_whole(plan) for plan in array.values]
    assert all(len(plan) == array.length for plan in values)
    children = [to_arrow(*pair) for pair in zip(field.children, array.children, strict=True)]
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
    return pa.Array.from_buffers(kind, array.length, [validity, *buffers], array.nulls, children=children)


def binary_type(kind, form):
    """The type with the same buffers as `kind` that takes any bytes."""
    return {"u": pa.binary(), "U": pa.large_binary(), "vu": pa.binary_view()}.get(form, kind)


def read_table(data):
    """The table in the bytes of a .zf file."""
    table, row_groups, dictionaries = parse(data)
    for field, array in dictionaries:
        field.dictionary = to_arrow(field.values[0], array)
    schema = pa.Schema._import_from_c(table.export())
    batches = [pa.RecordBatch.from_struct_array(to_arrow(table, group)) for group in row_groups]
    return pa.Table.from_batches(batches, schema)
