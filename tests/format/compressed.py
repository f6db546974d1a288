"""Compressed buffers and arrays, as the pages in src/frames have them."""

import struct
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
import pyarrow as pa
from buffers import integers, whole_tiles
from container import WORD32, WORD64, Field, Reader
from entropy import Rans
from plans import Decoder
from xxhash import xxh3_64_intdigest

PLAIN, PACKED, PATCHED, BINNED, ENTROPY = range(5)
RUNS, DELTAS = 1, 2
BITPACK, FOR, PATCHES, DELTA, RLE, BINS = 3, 4, 6, 7, 8, 21
SEGMENT = 2**20


@dataclass
class Node:
    id: int
    kind: int
    count: int
    buffers: list
    children: list = field(default_factory=list)
    parameters: list = field(default_factory=list)

    @property
    def bits(self):
        return 64 if self.kind == WORD64 else 32


def checksum(frame):
    words = np.frombuffer(frame, "<u8")
    mixed = words + np.arange(1, len(words) + 1, dtype="<u8") * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return sum(np.delete(mixed ^ mixed >> np.uint64(32), 1).tolist()) % 2**64


class Segment:
    """Reads its tables in their order."""

    def __init__(self, frame, index, size):
        record = struct.unpack_from("<4B5IQ", frame, 64 + 32 * index)
        self.width, self.method, self.filters, self.zeros, offset = record[:5]
        self.runs, self.patches, self.bins, unused, self.factor = record[5:]
        assert self.width in (1, 2, 4, 8)
        assert (offset % 16, unused) == (0, 0)
        assert self.filters <= (RUNS + DELTAS if self.method in (PACKED, PATCHED, BINNED) else 0)
        assert self.filters & RUNS or not self.runs
        assert self.method == PATCHED or not self.patches
        assert self.method == BINNED or not (self.bins or self.zeros)
        assert self.method in (PACKED, PATCHED) or not self.factor
        self.frame, self.size, self.count = frame, size, size // self.width
        self.tiles = len(whole_tiles(self.count)) - 1
        self.kind, self.word = (WORD64, 8) if self.width == 8 else (WORD32, 4)
        self.tables = Reader(frame)
        self.tables.seek(offset)

    def table(self, size):
        return self.tables.padded(size, 16)

    def bitpack(self, kind, count):
        return Node(BITPACK, kind, count, [self.table(self.tiles), self.table(4 * self.tiles), self.frame])

    def plan(self, count, filters, method):
        if filters & RUNS:
            starts, lengths = self.table(4 * self.tiles + 4), self.bitpack(WORD32, self.runs)
            return Node(
                RLE, self.kind, count, [starts], [self.plan(self.runs, filters - RUNS, method), lengths]
            )
        if filters & DELTAS:
            return Node(
                DELTA, self.kind, count, [self.table(self.word * self.tiles)], [self.plan(count, 0, method)]
            )
        if method == PATCHED:
            starts = self.table(4 * self.tiles + 4)
            patches = [self.bitpack(WORD32, self.patches), self.bitpack(self.kind, self.patches)]
            return Node(PATCHES, self.kind, count, [starts], [self.plan(count, 0, PACKED), *patches])
        if method == BINNED:
            lows, widths = self.table(self.word * self.bins), self.table(self.bins)
            buffers = [self.table(4 * self.tiles), lows, widths, self.frame]
            return Node(BINS, self.kind, count, buffers, [self.bitpack(WORD32, count)], [self.zeros])
        assert method == PACKED
        bases = self.table(self.word * self.tiles)
        return Node(FOR, self.kind, count, [bases], [self.bitpack(self.kind, count)], [self.factor])

    def entropy(self):
        n = self.count + -self.count % 256
        counts = [min(8192, n - first) for first in range(0, n, 8192)]
        codec = Rans(integers(self.table(512), 2), 12)
        places = struct.iter_unpack("<II", self.table(8 * len(counts)))
        planes = [np.frombuffer(self.table(n), "u1") for _ in range(self.width - 1)]
        symbols = b""
        for count, (position, words) in zip(counts, places, strict=True):
            stream = self.frame[16 * position :][: 4 * words or count]
            if words:
                rounds = np.frombuffer(codec.decode_bytes(stream, count), "u1").reshape(-1, 8, 32)
                stream = rounds.transpose(0, 2, 1).tobytes()
            symbols += stream
        elements = np.stack([*planes, np.frombuffer(symbols, "u1")], axis=1)[: self.count]
        if self.width > 1:
            elements[:, -2:] = elements[:, -2:] & 0x7F | elements[:, :-3:-1] & 0x80
        return elements.tobytes()

    def decode(self):
        if self.method == PLAIN:
            return self.table(self.size)
        if self.method == ENTROPY:
            return self.entropy()
        words = Decoder().whole(self.plan(self.count, self.filters, self.method))
        return np.array(words, "<u8").astype(f"<u{self.width}").tobytes()


def read_buffer(stream):
    """The bytes of the next compressed buffer, and its segments."""
    header = stream.read(64)
    magic, version, expected, size, raw, following, tail = struct.unpack("<4sIQIIQ32s", header)
    frame = header + stream.read(size - 64)
    assert (magic, version, len(frame), size % 16) == (bytes.fromhex("89 5A 46 42"), 1, size, 0)
    assert checksum(frame) == expected
    assert not any(tail[raw % 8 :] + frame[-16:])
    assert raw == 2**30 if following else raw <= 2**30
    body = raw - raw % 8
    segments = [
        Segment(frame, k, min(SEGMENT, body - start)) for k, start in enumerate(range(0, body, SEGMENT))
    ]
    rest, more = read_buffer(stream) if following else (b"", [])
    assert len(rest) == following
    return b"".join(segment.decode() for segment in segments) + tail[: raw % 8] + rest, segments + more


def read_values(head, stream, field, length):
    """The array that `head` describes next. Its buffers are next in `stream`."""

    def buffer(size):
        data = read_buffer(stream)[0] if size else b""
        assert len(data) == size
        return pa.py_buffer(data)

    def bitmap():
        bits = np.unpackbits(np.frombuffer(buffer(-(-(first_bit + length) // 8)), "u1"), bitorder="little")
        return pa.py_buffer(np.packbits(bits[first_bit:], bitorder="little"))

    form, kind = field.format.decode(), field.type
    first_bit, has_validity = head.number(), head.number()
    buffers, inner = [bitmap() if has_validity and form != "n" else None], length
    if form in ("z", "u", "Z", "U", "+l", "+L", "+m"):
        first, last, width = head.number(), head.number(), 8 if form[-1].isupper() else 4
        offsets = integers(buffer(width * (length + 1)), width) if length else [0]
        assert (offsets[0], offsets[-1], offsets) == (first, last, list(accumulate(offsets, max)))
        inner = last - first
        buffers.append(pa.py_buffer(np.array(offsets, f"<i{width}") - first))
        buffers += [] if field.children else [buffer(inner)]
    elif form in ("vz", "vu"):
        buffers += [buffer(size) for size in [16 * length, *head.list(head.number)]]
    elif form.startswith("+w:"):
        inner = length * kind.list_size
    elif form not in ("n", "+s"):
        buffers.append(bitmap() if form == "b" else buffer(length * kind.bit_width // 8))
    children = [read_values(head, stream, child, inner) for child in field.children]
    if field.values:
        values = read_values(head, stream, field.values[0], head.number())
        return pa.DictionaryArray.from_buffers(kind, length, buffers, values)
    return pa.Array.from_buffers(kind, length, buffers, children=children)


def read_array(data):
    """The Arrow array in these compressed bytes."""
    magic, version, expected, size = struct.unpack_from("<4sIQQ", data)
    assert (magic, version, size % 16) == (bytes.fromhex("89 5A 46 41"), 1, 0)
    assert xxh3_64_intdigest(data[16:size]) == expected
    head, stream = Reader(data[24:size]), Reader(data[size:])
    array = read_values(head, stream, Field(head), head.number())
    assert head.read() in [bytes(zeros) for zeros in range(16)]
    assert not stream.read()
    return array
