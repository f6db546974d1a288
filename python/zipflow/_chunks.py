"""The chunks of a batch, before and after it is coded."""

import contextlib
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from . import _core
from ._arguments import count, listed, naming
from ._array import Array, as_bytes
from ._borrow import borrow
from ._errors import ArgumentError, Error, from_library


def lengths(name: str, values: Any) -> list[int]:
    """Of a list or an array, with no Python for each."""
    numbers = list(
        map(operator.index, listed(name, values.tolist() if hasattr(values, "tolist") else values))
    )
    for extreme in (min(numbers, default=0), max(numbers, default=0)):
        count(f"one of {name}", extreme)
    return numbers


class Chunks:
    """Ranges of the bytes of one array, on any device. A batch of them costs no Python for each.

    sizes: of each chunk; or one number, to cut the whole array into chunks of that size and a rest.
    offsets: where each starts. By default they lie end to end.
    """

    def __init__(
        self, data: object, sizes: int | Iterable[int], offsets: Iterable[int] | None = None
    ) -> None:
        self._data = data
        self._sizes = lengths("sizes", sizes) if isinstance(sizes, Iterable) else count("sizes", sizes)
        self._offsets = None if offsets is None else lengths("offsets", offsets)
        if isinstance(self._sizes, int) and (self._sizes == 0 or offsets is not None):
            raise ArgumentError("one size for all must be above 0, and takes no offsets")

    def _list(self, stream: int, writable: bool) -> _core.ChunkList:
        # At each use, so that the stream follows what has been written to the array by then.
        memory, sizes = borrow(self._data, stream, writable)._memory, self._sizes
        if isinstance(sizes, int):
            whole, rest = divmod(memory.size, sizes)
            sizes = [sizes] * whole + [rest] * (rest != 0)
        return _core.cut_chunks(memory, self._offsets, sizes)


class CodedChunks:
    """What a batch wrote: an Array of bytes for each chunk. On a GPU the work may still be running, and
    all but `is_done` and `len` wait for it. Taking a chunk that failed raises its error."""

    def __init__(self, coding: _core.Coding, length: int) -> None:
        """Private: `encode_chunks` and `decode_chunks` make these."""
        self._coding = coding
        self._length = length
        self._finished: tuple[_core.ChunkList, dict[int, tuple[int, str]]] | None = None

    def _finish(self) -> tuple[_core.ChunkList, dict[int, tuple[int, str]]]:
        if self._finished is None:
            written, failures = self._coding.finish()
            self._finished = written, {index: (code, cause) for index, code, cause in failures}
        return self._finished

    def _error(self, index: int) -> Error:
        code, cause = self._finish()[1][index]
        return from_library(code, f"chunk {index}: {cause}".encode())

    def is_done(self) -> bool:
        return self._coding.is_done()

    def wait(self) -> None:
        """Raises the error of the first chunk that failed."""
        for index in self._finish()[1]:
            raise self._error(index)

    @property
    def sizes(self) -> list[int]:
        """0 for a chunk that failed."""
        return self._finish()[0].sizes()

    @property
    def errors(self) -> Mapping[int, Error]:
        """Of the chunks that failed, by their index."""
        return {index: self._error(index) for index in self._finish()[1]}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Array:
        index = range(self._length)[operator.index(index)]
        written, failures = self._finish()
        if index in failures:
            raise self._error(index)
        return as_bytes(written.at(index))

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(self._length))

    def __del__(self) -> None:
        # The extension would wait too, but with the GIL.
        with contextlib.suppress(Error):
            if not self.is_done():
                self._finish()


ChunksLike = Chunks | CodedChunks | Sequence[object]


def chunk_list(name: str, chunks: ChunksLike, stream: int, writable: bool = False) -> _core.ChunkList:
    if isinstance(chunks, Chunks):
        return chunks._list(stream, writable)
    if isinstance(chunks, CodedChunks) and not writable:
        chunks.wait()
        return chunks._finish()[0]
    if not isinstance(chunks, list | tuple):
        raise TypeError(f"{name} must be Chunks or a list of arrays, not {type(chunks).__name__}")
    with naming(name):
        return _core.list_chunks([borrow(chunk, stream, writable)._memory for chunk in chunks])
