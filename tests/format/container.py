"""The parts of a .zf file, as docs/format.md has them: the schema, and each chunk's plans and buffers."""

import ctypes
import io
import struct
from dataclasses import dataclass

import pyarrow as pa
from xxhash import xxh3_64_intdigest as checksum

MAGIC = bytes.fromhex("89 5A 46 4C 4F 57 0D 0A")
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

    def nodes(self):
        return [self, *[node for child in self.children for node in child.nodes()]]


@dataclass
class Array:
    length: int
    nulls: int
    bounds: list
    validity: list[Plan]
    values: list[Plan]
    children: list["Array"]

    def nodes(self):
        return [node for part in self.validity + self.values + self.children for node in part.nodes()]


@dataclass
class SharedTable:
    slot: int
    plan: Plan


@dataclass
class File:
    table: Field
    row_groups: list[Array]
    dictionaries: list[tuple[Field, Array]]
    shared: list[SharedTable]


def read_array(footer, chunk, field):
    length, nulls = footer.number(), footer.number()
    bounds = footer.list(lambda: (footer.number(), footer.number()))
    validity = [Plan(footer, chunk)] if nulls and field.format != b"n" else []
    values = footer.list(lambda: Plan(footer, chunk))
    children = [read_array(footer, chunk, child) for child in field.children]
    return Array(length, nulls, bounds, validity, values, children)


def read_chunk(footer, body, read_contents, *arguments):
    size, expected = footer.number(), int.from_bytes(footer.read(8), "little")
    chunk = Reader(body.read(size))
    assert checksum(chunk.getvalue()) == expected, "wrong chunk checksum"
    contents = read_contents(footer, chunk, *arguments)
    assert not any(chunk.read()), "padding is not zeros"
    assert chunk.tell() == size
    assert size % 64 == 0
    return contents


def parse(data):
    assert data[:64] == (MAGIC + struct.pack("<I", 1)).ljust(64, b"\0"), "wrong header"
    size, expected, magic = struct.unpack("<QQ8s", data[-24:])
    assert magic == MAGIC, "wrong trailer"
    body, footer = Reader(data[64 : -24 - size]), Reader(data[-24 - size : -24])
    assert checksum(footer.getvalue()) == expected, "wrong footer checksum"
    table = Field(footer)

    def array(field):
        return read_chunk(footer, body, read_array, field)

    def row_group():
        return Array(footer.number(), 0, [], [], [], [array(column) for column in table.children])

    row_groups = footer.list(row_group)
    dictionaries = [(field, array(field.values[0])) for field in table.with_dictionaries()]
    shared = footer.list(lambda: SharedTable(footer.number(), read_chunk(footer, body, Plan)))
    assert body.read() == footer.read() == b""
    return File(table, row_groups, dictionaries, shared)
