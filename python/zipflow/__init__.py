"""Compressed tables and arrays for GPUs. With no GPU, everything works on the CPU."""

from . import _core
from ._array import Array
from ._batch import Batch, Column
from ._chunked import read_array
from ._chunks import Chunks, CodedChunks
from ._codecs import Codec, decode, decode_chunks, encode, encode_chunks, encoded_bound
from ._compress import compress, compress_bound, decompress
from ._descriptions import ChunkInfo, KernelInfo, PartInfo, SharedTableInfo
from ._errors import (
    ArgumentError,
    CancelledError,
    CorruptError,
    DeviceError,
    Error,
    InputOutputError,
    NoDeviceError,
    OutOfMemoryError,
    TooSmallError,
    UnsupportedError,
)
from ._pack import PackProgress, load_plugin, pack, pack_to_bytes
from ._scan import scan
from ._spill import SpillCounters, SpillHandle, SpillLease, SpillManager, TierCounters
from ._streams import StreamCodec, StreamReport, decode_stream, encode_stream
from ._system import GpuInfo, SystemInfo, Trace, diagnose
from ._table import BatchReader, Table, open
from ._transfer import to_device, to_host
from ._tune import TunedSetting, TuneReport, tune

__version__: str = _core.version

__all__ = [
    "ArgumentError",
    "Array",
    "Batch",
    "BatchReader",
    "CancelledError",
    "ChunkInfo",
    "Chunks",
    "Codec",
    "CodedChunks",
    "Column",
    "CorruptError",
    "DeviceError",
    "Error",
    "GpuInfo",
    "InputOutputError",
    "KernelInfo",
    "NoDeviceError",
    "OutOfMemoryError",
    "PackProgress",
    "PartInfo",
    "SharedTableInfo",
    "SpillCounters",
    "SpillHandle",
    "SpillLease",
    "SpillManager",
    "StreamCodec",
    "StreamReport",
    "SystemInfo",
    "Table",
    "TierCounters",
    "TooSmallError",
    "Trace",
    "TuneReport",
    "TunedSetting",
    "UnsupportedError",
    "compress",
    "compress_bound",
    "decode",
    "decode_chunks",
    "decode_stream",
    "decompress",
    "diagnose",
    "encode",
    "encode_chunks",
    "encode_stream",
    "encoded_bound",
    "load_plugin",
    "open",
    "pack",
    "pack_to_bytes",
    "read_array",
    "scan",
    "to_device",
    "to_host",
    "tune",
]
