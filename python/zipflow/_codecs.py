"""LZ4, Snappy, Deflate and Zstandard in their standard formats: on one buffer, or on a batch of chunks."""

import contextlib
from collections.abc import Iterable
from typing import Literal, TypeAlias

from . import _core
from ._arguments import (
    StreamLike,
    codec_level,
    count,
    limit,
    load_nvrtc_wheels,
    resolve,
    stream_handle,
    text,
    thread_count,
)
from ._array import Array, as_bytes, copied
from ._borrow import borrow
from ._chunks import ChunksLike, CodedChunks, chunk_list, lengths
from ._errors import ArgumentError, TooSmallError

Codec: TypeAlias = Literal[
    "lz4_block",
    "lz4_frame",
    "snappy_raw",
    "snappy_framed",
    "deflate",
    "zlib",
    "gzip",
    "zstd",
    "rans",
    "huffman",
]

# Where a stream does not state its size, the room grows by this factor until it fits.
_GROWTH = 8
_LEAST_ROOM = 1 << 16


class _Call:
    """The arguments that all calls share."""

    def __init__(
        self,
        codec: Codec,
        device: str,
        threads: int,
        scratch_limit: int | None,
        stream: StreamLike,
        level: int | None = None,
        chunk_bytes: int = 0,
    ) -> None:
        self.stream = stream_handle(stream)
        if device == "auto":
            load_nvrtc_wheels()
        self.device = device if device == "auto" else resolve(device)
        self.request = _core.codec_request(
            text("codec", codec),
            self.device,
            self.stream,
            codec_level(level),
            thread_count(threads),
            limit("scratch_limit", scratch_limit),
            count("chunk_bytes", chunk_bytes),
        )

    def take(self, data: object) -> _core.Memory:
        memory = borrow(data, self.stream)._memory
        return memory if self.device in ("auto", memory.device) else copied(memory, self.device, self.stream)

    def room(self, out: object) -> _core.Memory:
        return borrow(out, self.stream, writable=True)._memory

    def allocate(self, size: int, beside: _core.Memory) -> _core.Memory:
        return _core.allocate(size, beside.device, self.stream)

    def outputs(self, inputs: _core.ChunkList, sizes: list[int]) -> _core.ChunkList:
        device = self.device if self.device != "auto" else inputs.at(0).device if inputs.count else "cpu"
        memory = _core.allocate(count("the sum of the sizes", sum(sizes)), device, self.stream)
        return _core.cut_chunks(memory, None, sizes)


def encoded_bound(size: int, codec: Codec, *, chunk_bytes: int = 0) -> int:
    """An output of this many bytes is never too small for `size` bytes, in `encode` or as one chunk."""
    request = _Call(codec, "cpu", 0, None, None, None, chunk_bytes).request
    return _core.encoded_bound(count("size", size), request)


def encode(
    data: object,
    codec: Codec,
    *,
    out: object = None,
    level: int | None = None,
    chunk_bytes: int = 0,
    device: str = "auto",
    threads: int = 0,
    scratch_limit: int | None = None,
    stream: StreamLike = None,
) -> Array:
    """Encodes the bytes of an array as one standard stream. The result lies with `data`, or on `device`.

    out: a contiguous array of any type. The result is then a view of its first bytes.
    level: as the format's library counts. Only the CPU has levels.
    chunk_bytes: lz4_frame, snappy_framed, gzip and zstd encode chunks of this size in parallel; 0 is 64 KiB.
    device: that does the work; by default the one that should finish first.
    scratch_limit: the most working memory that a GPU may take.
    """
    call = _Call(codec, device, threads, scratch_limit, stream, level, chunk_bytes)
    source = call.take(data)
    if out is not None:
        room = call.room(out)
        return as_bytes(room.slice(0, _core.encode_buffer(source, room, call.request)))
    room = call.allocate(_core.encoded_bound(source.size, call.request), source)
    written = room.slice(0, _core.encode_buffer(source, room, call.request))
    return as_bytes(copied(written, written.device, call.stream))


def decode(
    data: object,
    codec: Codec,
    *,
    out: object = None,
    device: str = "auto",
    threads: int = 0,
    scratch_limit: int | None = None,
    stream: StreamLike = None,
) -> Array:
    """Decodes a stream from any writer to an array of bytes. The arguments are those of `encode`.

    A stream that does not state its size may take several tries without `out`, which also bounds the memory.
    """
    call = _Call(codec, device, threads, scratch_limit, stream)
    source = call.take(data)
    if out is not None:
        room = call.room(out)
        return as_bytes(room.slice(0, _core.decode_buffer(source, room, call.request)))
    stated = _core.decoded_size(source, call.request)
    if stated is not None:
        room = call.allocate(stated, source)
        with contextlib.suppress(TooSmallError):  # sound gzip may state a wrong size
            return as_bytes(room.slice(0, _core.decode_buffer(source, room, call.request)))
    return as_bytes(_decode_by_trial(source, call))


def _decode_by_trial(source: _core.Memory, call: _Call) -> _core.Memory:
    size = max(_GROWTH * source.size, _LEAST_ROOM)
    while True:
        room = call.allocate(size, source)
        with contextlib.suppress(TooSmallError):
            written = room.slice(0, _core.decode_buffer(source, room, call.request))
            return copied(written, written.device, call.stream)
        size *= _GROWTH


def encode_chunks(
    chunks: ChunksLike,
    codec: Codec,
    *,
    out: ChunksLike | None = None,
    level: int | None = None,
    device: str = "auto",
    threads: int = 0,
    scratch_limit: int | None = None,
    stream: StreamLike = None,
) -> CodedChunks:
    """Encodes each chunk as a stream of its own. The arguments are those of `encode`, but nothing is moved
    to a `device` that is named.

    chunks, out: Chunks, or a list of arrays. `chunks` may also be the result of another batch.
    """
    call = _Call(codec, device, threads, scratch_limit, stream, level)
    inputs = chunk_list("chunks", chunks, call.stream)
    if out is None:
        outputs = call.outputs(inputs, inputs.bounds(call.request))
    else:
        outputs = chunk_list("out", out, call.stream, writable=True)
    return CodedChunks(_core.encode_chunks(inputs, outputs, call.request), inputs.count)


def decode_chunks(
    chunks: ChunksLike,
    codec: Codec,
    sizes: int | Iterable[int] | None = None,
    *,
    out: ChunksLike | None = None,
    device: str = "auto",
    threads: int = 0,
    scratch_limit: int | None = None,
    stream: StreamLike = None,
) -> CodedChunks:
    """Decodes each chunk, into `out` or into new memory. A chunk that fails affects no other.

    sizes: the most that each chunk may decode to, or one number for all.
    """
    call = _Call(codec, device, threads, scratch_limit, stream)
    inputs = chunk_list("chunks", chunks, call.stream)
    if (sizes is None) == (out is None):
        raise ArgumentError("give either sizes or out")
    if out is not None:
        outputs = chunk_list("out", out, call.stream, writable=True)
    elif isinstance(sizes, Iterable):
        outputs = call.outputs(inputs, lengths("sizes", sizes))
    else:
        outputs = call.outputs(inputs, [count("sizes", sizes)] * inputs.count)
    return CodedChunks(_core.decode_chunks(inputs, outputs, call.request), inputs.count)
