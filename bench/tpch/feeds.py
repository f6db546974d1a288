"""How a table's columns reach a scan. Nothing else differs between the subjects that run plans."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import zipflow

from .data import CORES, Data, raw_type
from .device_arrow import CopiedBatch
from .log import phase
from .machine import Array, HostBytes, Machine

# They have 25 and 5 rows at any scale, so every subject scans them where they lie.
HOST_TABLES = ("nation", "region")
POISON = 0xA5


@dataclass(frozen=True)
class Scan:
    select: str
    where: str | None
    group_by: str | None
    keys: Mapping[str, Array]
    narrow_decimals: bool

    def over(self, data: Any, **options: Any) -> zipflow.Batch:
        clauses = self.select, self.where, self.group_by
        return zipflow.scan(data, *clauses, keys=self.keys, narrow_decimals=self.narrow_decimals, **options)


class Feed:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def begin_case(self, memory_limit: int | None) -> None:
        """Forgets what was allocated for the last one."""

    def poison(self) -> None:
        """Overwrites whatever the last run left on the device."""

    def scan(self, table: str, columns: Sequence[str], scan: Scan) -> tuple[zipflow.Batch, int]:
        """Its result, and the bytes that were fetched."""
        raise NotImplementedError

    def details(self) -> dict[str, object]:
        """For the case's record."""
        return {}


class FusedFeed(Feed):
    """The scan runs inside the decoding."""

    def __init__(self, machine: Machine, files: Mapping[str, Path]) -> None:
        super().__init__(machine)
        self._memory_limit: int | None = None
        with phase("pin the packed tables"):
            self._tables = {name: zipflow.open(path).pin(self._device(name)) for name, path in files.items()}

    def _device(self, table: str) -> str:
        return "cpu" if table in HOST_TABLES else self.machine.device

    def begin_case(self, memory_limit: int | None) -> None:
        self._memory_limit = memory_limit

    def scan(self, table: str, columns: Sequence[str], scan: Scan) -> tuple[zipflow.Batch, int]:
        batch = scan.over(self._tables[table], device=self._device(table), memory_limit=self._memory_limit)
        return batch, batch.stored_bytes

    def details(self) -> dict[str, object]:
        return {} if self._memory_limit is None else {"memory_limit": self._memory_limit}


class DecodingFeed(FusedFeed):
    """Loads whole columns, and then scans them."""

    def scan(self, table: str, columns: Sequence[str], scan: Scan) -> tuple[zipflow.Batch, int]:
        plain = self._tables[table].load(
            columns, self._device(table), narrow_decimals=True, views_as_offsets=True
        )
        return scan.over(plain), plain.stored_bytes


@dataclass(frozen=True)
class RawBuffer:
    """A column's values, or a string column's offsets or bytes, in pinned memory."""

    name: str
    width: int  # of one element
    memory: HostBytes


@dataclass(frozen=True)
class Transfer:
    run: Callable[[], None]  # returns when the targets are complete
    stored_bytes: int


class RawFeed(Feed):
    """Copies whole columns in the raw layout into memory that is allocated ahead, and then scans them."""

    def __init__(self, machine: Machine, data: Data, columns: Mapping[str, Sequence[str]]) -> None:
        super().__init__(machine)
        self._tables: dict[str, pa.RecordBatch] = {}
        self._buffers: dict[str, list[RawBuffer]] = {}  # by column
        self._prepared: dict[tuple[str, ...], tuple[Transfer, CopiedBatch]] = {}
        self._targets: list[Array] = []
        with phase("lay the tables out raw, and pin them"), ThreadPoolExecutor(CORES) as pool:
            for table, names in columns.items():
                source = data.schema(table)
                schema = pa.schema(
                    [pa.field(name, raw_type(source.field(name).type), False) for name in names]
                )
                chunked = pa.Table.from_batches(data.read(table, schema), schema)
                arrays = list(pool.map(lambda column: pa.concat_arrays(column.chunks), chunked.columns))
                if table not in HOST_TABLES:
                    arrays = list(pool.map(self._pin, names, arrays))
                self._tables[table] = pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _pin(self, name: str, array: pa.Array) -> pa.Array:
        sources = [np.frombuffer(buffer, np.uint8) for buffer in array.buffers()[1:]]
        is_text = array.type == pa.string()
        parts = [(f"{name}.offsets", 4), (f"{name}.bytes", 1)] if is_text else [(name, array.type.byte_width)]
        self._buffers[name] = []
        for (label, width), source in zip(parts, sources, strict=True):
            memory = self.machine.pinned(len(source))
            memory[:] = source
            self._buffers[name].append(RawBuffer(label, width, memory))
        pinned = [pa.py_buffer(buffer.memory) for buffer in self._buffers[name]]
        return pa.Array.from_buffers(array.type, len(array), [None, *pinned], null_count=0)

    def _transfer(self, buffers: Sequence[RawBuffer], targets: Sequence[Array]) -> Transfer:
        def run() -> None:
            for buffer, target in zip(buffers, targets, strict=True):
                self.machine.send(buffer.memory, target)
            self.machine.wait()

        return Transfer(run, sum(len(buffer.memory) for buffer in buffers))

    def _prepare(self, table: str, columns: Sequence[str]) -> tuple[Transfer, CopiedBatch]:
        machine = self.machine
        buffers = [buffer for name in columns for buffer in self._buffers[name]]
        targets = [machine.arrays.empty(len(buffer.memory), np.uint8) for buffer in buffers]
        self._targets += targets
        addresses = [machine.address(target) for target in targets]
        machine.wait()  # queued work may still use that memory, and a transfer can have streams of its own
        copied = CopiedBatch(self._tables[table].select(columns), addresses, machine.device)
        return self._transfer(buffers, targets), copied

    def begin_case(self, memory_limit: int | None) -> None:
        self._prepared.clear()
        self._targets.clear()

    def poison(self) -> None:
        for target in self._targets:
            target.fill(POISON)

    def scan(self, table: str, columns: Sequence[str], scan: Scan) -> tuple[zipflow.Batch, int]:
        if table in HOST_TABLES:
            plain = self._tables[table].select(columns)
            return scan.over(plain), plain.nbytes
        key = tuple(columns)
        if key not in self._prepared:  # in a warm-up
            self._prepared[key] = self._prepare(table, columns)
        transfer, copied = self._prepared[key]
        transfer.run()
        return scan.over(copied), transfer.stored_bytes
