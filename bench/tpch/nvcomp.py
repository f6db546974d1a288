"""The feed through nvCOMP: the peer of the `load` suite, behind the C functions of peer/exports.cpp."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

from .data import Data
from .feeds import RawBuffer, RawFeed, Transfer
from .machine import Array, Machine


class _PinnedBuffer(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("data", c_void_p), ("size", c_size_t), ("width", c_uint)]


class _PreparedPipeline(ctypes.Structure):
    _fields_ = [("pipeline", c_void_p), ("stored_bytes", c_size_t), ("codecs", c_char_p)]


def _described(buffer: RawBuffer) -> _PinnedBuffer:
    return _PinnedBuffer(buffer.name.encode(), buffer.memory.ctypes.data, len(buffer.memory), buffer.width)


class NvcompFeed(RawFeed):
    """Each scan gets the codecs and the size of pieces that win a race for just its columns."""

    def __init__(
        self,
        machine: Machine,
        data: Data,
        columns: Mapping[str, Sequence[str]],
        library: Path,
        deflate_level: int,
    ) -> None:
        if not library.exists():
            raise FileNotFoundError(
                f"there is no {library}; it is built where nvCOMP and the CUDA runtime are"
            )
        self._library = ctypes.CDLL(str(library))
        super().__init__(machine, data, columns)
        buffers = [buffer for column in self._buffers.values() for buffer in column]
        self._places = {buffer.name: place for place, buffer in enumerate(buffers)}
        self._deflate_level = deflate_level
        self._codecs: list[str] = []
        self._session, version = c_void_p(), c_char_p()
        pinned = (_PinnedBuffer * len(buffers))(*map(_described, buffers))
        self._call(
            "peer_open",
            pinned,
            c_size_t(len(buffers)),
            c_int(deflate_level),
            byref(self._session),
            byref(version),
        )
        self._version = (version.value or b"").decode()

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, name)
        function.restype = c_char_p
        message = function(*arguments)
        if message is not None:
            raise RuntimeError(message.decode())

    def _transfer(self, buffers: Sequence[RawBuffer], targets: Sequence[Array]) -> Transfer:
        count, prepared = len(buffers), _PreparedPipeline()
        places = (c_size_t * count)(*(self._places[buffer.name] for buffer in buffers))
        outputs = (c_void_p * count)(*map(self.machine.address, targets))
        self._call("peer_prepare", self._session, places, outputs, c_size_t(count), byref(prepared))
        self._codecs.append(prepared.codecs.decode())
        pipeline = c_void_p(prepared.pipeline)
        return Transfer(lambda: self._call("peer_run", pipeline), prepared.stored_bytes)

    def begin_case(self, memory_limit: int | None) -> None:
        super().begin_case(memory_limit)
        self._codecs.clear()
        self._call("peer_clear", self._session)

    def details(self) -> dict[str, object]:
        return {
            "codec": "; ".join(self._codecs),
            "version": self._version,
            "highest_deflate_level": self._deflate_level,
        }
