"""Tables that are compressed on the wire and in a worker's spill.

A table is pickled as usual, but for its arrays, which are compressed with their own types. Nothing is
converted, so any frame comes back as it was. The bytes of strings go to pyarrow's Zstandard: `compress` looks
for no repeats, and on a CPU that makes it both slower and weaker on text.

This wraps Dask's family of serializers, rather than registering each type: Dask would then look for a
decoder under that type, which a process that has not imported this module lacks. Our header names a class
of this module instead, and reading it imports the decoder.
"""

import io
import logging
import pickle
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.sizeof import sizeof
from dask.utils import typename
from distributed import Worker, WorkerPlugin
from distributed.comm import get_address_host
from distributed.metrics import context_meter
from distributed.protocol import dask_deserialize, register_serialization_family
from distributed.protocol.serialize import dask_dumps, dask_loads

import zipflow

Header = dict[str, Any]
Frames = list[Any]

TABLES = (pd.DataFrame, pd.Series, pa.Table, pa.RecordBatch)
SMALLEST_TABLE = 64 << 10  # Bytes. Below these sizes, a call costs more than it saves.
SMALLEST_ARRAY = 4 << 10
DEEPEST_NESTING = 3  # Of the lists, tuples and dicts in which tasks return tables.
WIDEST_ELEMENT = 8
SAMPLES = 8
SAMPLE_LENGTH = 2048
LEAST_FLOAT_SAVING = 0.2
TEXT_CODEC = pa.Codec("zstd", compression_level=1)
TEXT_OFFSETS = {pa.string(): "i4", pa.binary(): "i4", pa.large_string(): "i8", pa.large_binary(): "i8"}
VIEWS_AS_OFFSETS = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}

logger = logging.getLogger(__name__)


def restore_numpy(
    compressed: memoryview, dtype: np.dtype[Any], shape: tuple[int, ...], transposed: bool
) -> Any:
    array = np.empty(shape, dtype)
    zipflow.decompress(compressed, out=array.reshape(-1).view(np.uint8), threads=1)
    return array.T if transposed else array


def restore_arrow(compressed: memoryview) -> pa.Array:
    return pa.array(zipflow.decompress(compressed, threads=1))


def restore_text(kind: pa.DataType, valid: pa.Array | None, offsets: Any, compressed: memoryview) -> pa.Array:
    text = TEXT_CODEC.decompress(compressed, int(offsets[-1]))
    buffers = [None if valid is None else valid.buffers()[1], pa.py_buffer(offsets), text]
    return pa.Array.from_buffers(VIEWS_AS_OFFSETS.get(kind, kind), len(offsets) - 1, buffers).cast(kind)


def fits_offsets(views: pa.Array) -> bool:
    """Many views may share their bytes, so only their lengths tell. Each view starts with its length."""
    lengths = np.frombuffer(views.buffers()[1], "u4", 4 * len(views), 16 * views.offset)[::4]
    return int(lengths.sum(dtype="u8")) < 2**31


def reduce_text(array: pa.Array) -> tuple[Any, ...]:
    flat = array.cast(VIEWS_AS_OFFSETS.get(array.type, array.type))
    _, all_offsets, text = flat.buffers()
    dtype = np.dtype(TEXT_OFFSETS[flat.type])
    offsets = np.frombuffer(all_offsets, dtype, len(flat) + 1, flat.offset * dtype.itemsize)
    compressed = TEXT_CODEC.compress(text[offsets[0] : offsets[-1]])
    valid = pa.concat_arrays([flat.is_valid()]) if flat.null_count else None  # From its first bit.
    return restore_text, (array.type, valid, offsets - offsets[0], pickle.PickleBuffer(compressed))


def reduce_numpy(array: Any) -> tuple[Any, ...]:
    transposed = array.flags.f_contiguous
    rows = np.ascontiguousarray(array.T if transposed else array)
    width = min(array.itemsize, WIDEST_ELEMENT)
    compressed = zipflow.compress(rows.reshape(-1).view(np.uint8), width=width, threads=1)
    return restore_numpy, (pickle.PickleBuffer(compressed), rows.dtype, rows.shape, transposed)


def reduce_arrow(array: pa.Array) -> tuple[Any, ...]:
    is_text = array.type in list(TEXT_OFFSETS) or (
        array.type in list(VIEWS_AS_OFFSETS) and fits_offsets(array)
    )
    if is_text and len(array):
        return reduce_text(array)
    if pa.field(pa.field("", array.type)).type != array.type:
        raise TypeError(f"{array.type} is not registered with pyarrow, so it would lose its class")
    return restore_arrow, (pickle.PickleBuffer(zipflow.compress(array, threads=1)),)


def is_noise(floats: Any) -> bool:
    """Measured floats shrink by about a tenth, which does not pay for the time on any usual link."""
    step = len(floats) // SAMPLES
    if step < 2 * SAMPLE_LENGTH:
        return False
    samples = [floats[start : start + SAMPLE_LENGTH] for start in range(0, step * SAMPLES, step)]
    compressed = sum(zipflow.compress(sample, threads=1).nbytes for sample in samples)
    return bool(compressed > (1 - LEAST_FLOAT_SAVING) * sum(sample.nbytes for sample in samples))


def takes_numpy(array: Any) -> bool:
    if array.dtype.kind not in "biufcmM" or array.nbytes < SMALLEST_ARRAY:
        return False
    is_float = array.dtype in (np.float32, np.float64)
    return not (is_float and array.flags.forc and is_noise(array.ravel("K")))


def takes_arrow(array: pa.Array) -> bool:
    whole = array.get_total_buffer_size()  # Of a slice, pickle would take all that it was cut from.
    is_float = array.type in (pa.float32(), pa.float64())
    return whole >= SMALLEST_ARRAY and not (
        is_float and whole - array.nbytes < SMALLEST_ARRAY and is_noise(array)
    )


class CompressingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and takes_numpy(value):
            return reduce_numpy(value)
        if isinstance(value, pa.Array) and takes_arrow(value):
            return reduce_arrow(value)
        return super().reducer_override(value)


class Compressed:
    """Names our frames in Dask's headers."""

    @staticmethod
    def dumps(value: Any) -> tuple[Header, Frames]:
        stream = io.BytesIO()
        buffers: list[pickle.PickleBuffer] = []
        CompressingPickler(stream, protocol=5, buffer_callback=buffers.append).dump(value)
        arrays = [buffer.raw() for buffer in buffers]
        header = {
            "type": typename(type(value)),
            "type-serialized": pickle.dumps(Compressed),
            "sub-header": {"writable": [not array.readonly for array in arrays]},
        }
        return header, [stream.getbuffer(), *arrays]

    @staticmethod
    def loads(header: Header, frames: Frames) -> Any:
        stream, *arrays = (memoryview(frame) for frame in frames)
        buffers = [
            bytearray(array) if writable and array.readonly else array
            for array, writable in zip(arrays, header["writable"], strict=True)
        ]
        return pickle.loads(stream, buffers=buffers)


dask_deserialize.register(Compressed, Compressed.loads)


def holds_tables(value: Any, depth: int = DEEPEST_NESTING) -> bool:
    """Like Dask, this takes a collection to hold one kind of thing, and looks at its ends."""
    if type(value) in (list, tuple) and value and depth:
        return holds_tables(value[0], depth - 1) or holds_tables(value[-1], depth - 1)
    if type(value) is dict and value and depth:
        return holds_tables(next(iter(value.values())), depth - 1)
    return type(value) in TABLES


def crosses_hosts(context: Header) -> bool:
    ends = [context.get(end, {}).get("address") for end in ("sender", "recipient")]
    return all(ends) and get_address_host(ends[0]) != get_address_host(ends[1])


class Compression(WorkerPlugin):  # type: ignore[misc]
    """Makes workers compress pandas and pyarrow tables: `client.register_plugin(Compression())`.

    `wire` covers what a worker sends to another host, and `spill` what it writes to its disk.
    """

    name = "zipflow-compression"

    def __init__(self, *, wire: bool = True, spill: bool = True) -> None:
        self.wire = wire
        self.spill = spill

    def setup(self, worker: Worker) -> None:
        register_serialization_family("dask", self._dumps, dask_loads)

    def teardown(self, worker: Worker) -> None:
        register_serialization_family("dask", dask_dumps, dask_loads)

    def _dumps(self, value: Any, context: Header | None = None) -> tuple[Header, Frames]:
        wanted = (self.wire and crosses_hosts(context)) if context else self.spill
        if wanted and holds_tables(value):
            try:
                if (size := sizeof(value)) >= SMALLEST_TABLE:
                    header, frames = Compressed.dumps(value)
                    context_meter.digest_metric("zipflow-in", size, "bytes")
                    context_meter.digest_metric("zipflow-out", sum(map(len, frames)), "bytes")
                    return header, frames
            except Exception:
                logger.debug("A %s is left to Dask", type(value).__name__, exc_info=True)
        usual: tuple[Header, Frames] = dask_dumps(value, context)
        return usual
