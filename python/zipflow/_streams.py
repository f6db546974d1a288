"""Streams of any length in the standard formats, between files, with their blocks coded in parallel."""

import contextlib
import dataclasses
import errno
import functools
import io
import os
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

from . import _core
from ._arguments import PathLike, codec_level, count, file_path, resolve, text, thread_count, wrong_type
from ._errors import from_os_error

StreamCodec: TypeAlias = Literal["gzip", "zlib", "zstd", "lz4_frame", "snappy_framed"]


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


class _Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


@dataclasses.dataclass(frozen=True)
class StreamReport:
    """What `encode_stream` or `decode_stream` did.

    codec: of the first frame; None if decoding found none.
    has_trailing_junk: whether decoding ended at bytes that are neither a frame nor zeros.
    name, modified: from the first gzip header, or "" and 0. Do not trust the name as a path.
    """

    codec: StreamCodec | None
    input_bytes: int
    output_bytes: int
    has_trailing_junk: bool
    name: str
    modified: int


def encode_stream(
    source: PathLike | _Readable,
    target: PathLike | _Writable,
    codec: StreamCodec,
    *,
    level: int | None = None,
    chunk_bytes: int = 0,
    rsyncable: bool = False,
    single_member: bool = False,
    name: str = "",
    modified: int = 0,
    overwrite: bool = False,
    device: str = "cpu",
    threads: int = 0,
) -> StreamReport:
    """Compresses `source` to `target`, each a path or a binary file, in memory that does not grow with them.

    A path that is the target appears whole or not at all. A file is left open, and another thread writes it.

    level: as the format's library counts. A GPU ignores it.
    chunk_bytes: of a block; 0 suits the format, the level and the device.
    rsyncable: ends blocks where their content says, so that a change in the input stays local in the output.
    single_member: for gzip readers that stop after the first member. It does not decode in parallel.
    name, modified: what a gzip header says of its file; the time is in seconds since 1970.
    """
    request = _core.encode_stream_request(
        text("codec", codec),
        _device(device),
        thread_count(threads),
        codec_level(level),
        count("chunk_bytes", chunk_bytes),
        bool(rsyncable),
        bool(single_member),
        text("name", name),
        count("modified", modified, bits=32),
    )
    return _run(request, source, target, overwrite)


def decode_stream(
    source: PathLike | _Readable,
    target: PathLike | _Writable,
    codec: StreamCodec | None = None,
    *,
    pass_through: bool = False,
    overwrite: bool = False,
    device: str = "cpu",
    threads: int = 0,
) -> StreamReport:
    """Decompresses a stream from any writer. With no `codec`, it tells the format by the first bytes.

    pass_through: from where the input is in no known format, copies it as it is.
    """
    request = _core.decode_stream_request(
        None if codec is None else text("codec", codec),
        _device(device),
        thread_count(threads),
        bool(pass_through),
    )
    return _run(request, source, target, overwrite)


def _device(device: str) -> str:
    return "cpu" if device == "auto" else resolve(device)


def _run(
    request: _core.StreamRequest, source: PathLike | _Readable, target: PathLike | _Writable, overwrite: bool
) -> StreamReport:
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            path = file_path(source)
            try:
                source = stack.enter_context(Path(path).open("rb", buffering=0))
            except OSError as error:
                raise from_os_error(path, error.errno or errno.EIO) from None
        elif not hasattr(source, "read"):
            raise wrong_type("source", "a path or a binary file", source)
        read = functools.partial(_read, source)
        if isinstance(target, str | os.PathLike):
            report = _core.stream_to_file(request, read, file_path(target), bool(overwrite))
        elif hasattr(target, "write"):
            report = _core.stream_to_writer(request, read, functools.partial(_write, target))
        else:
            raise wrong_type("target", "a path or a binary file", target)
    return StreamReport(*report)


def _read(source: _Readable, size: int) -> bytes:
    data = source.read(size)
    if data is None:
        raise BlockingIOError(errno.EAGAIN, "the source is not a blocking file")
    if not isinstance(data, bytes | bytearray | memoryview):
        raise wrong_type("what the source reads", "bytes", data)
    return bytes(data)


def _write(target: _Writable, data: bytes) -> None:
    """A raw file may take only a part. Other writers need not say how much they took."""
    while data:
        written = target.write(data)
        if not isinstance(target, io.RawIOBase):
            return
        if not isinstance(written, int):
            raise BlockingIOError(errno.EAGAIN, "the target is not a blocking file")
        data = data[written:]
