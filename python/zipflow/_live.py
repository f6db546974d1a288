"""Tables with columns that the library cannot decode: pyarrow reads those, and they are transferred live."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn, Protocol

import pyarrow

from . import _core
from ._arguments import resolve, stream_handle, thread_count
from ._array import host_bytes
from ._arrow import feed_of_batches, layout_of
from ._errors import ArgumentError, OutOfMemoryError, UnsupportedError
from ._files import read_file, reading
from ._loading import Loading
from ._pack import pack_to_bytes
from ._query import Clause
from ._system import core_trace
from ._table import BatchReader

_DECIMAL64_DIGITS = 18
_EVERY_COLUMN = re.compile(r"(^|,)\s*\*\s*(,|$)")


class _Reader(Protocol):
    """Gives some columns of some row groups as a pyarrow table."""

    schema: Any

    def read(self, columns: Sequence[int], groups: Sequence[int], threads: int) -> Any: ...


def _name_of(source: Any) -> str:
    return str(source) if isinstance(source, Path) else "Parquet in memory"


class _ParquetReader:
    def __init__(self, sources: Sequence[Any]) -> None:
        """Each source is a path or a buffer."""
        self._groups: list[tuple[Any, Any, int]] = []
        self.schema: Any = None
        for source in sources:
            with reading(_name_of(source)), self._open(source) as file:
                own = file.schema_arrow
                if self.schema is not None and self.schema.types != own.types:
                    raise ArgumentError(f"{_name_of(source)!r}: its nested types are not the first file's")
                is_known = self.schema is None or self.schema == own
                self.schema = own if is_known else pyarrow.unify_schemas([self.schema, own])
                self._groups += [(source, file.metadata, k) for k in range(file.num_row_groups)]

    @staticmethod
    def _open(source: Any, metadata: Any = None) -> Any:
        from pyarrow import parquet

        file = (
            pyarrow.OSFile(os.fsencode(source)) if isinstance(source, Path) else pyarrow.BufferReader(source)
        )
        return parquet.ParquetFile(file, metadata=metadata, page_checksum_verification=True)

    def read(self, columns: Sequence[int], groups: Sequence[int], threads: int) -> Any:
        schema = pyarrow.schema([self.schema.field(k) for k in columns])
        for name in schema.names:
            if self.schema.names.count(name) > 1:
                raise UnsupportedError(f"column {name!r} needs Arrow's reader, and another has its name")

        def read_group(group: int) -> Any:
            source, metadata, index = self._groups[group]
            with reading(_name_of(source)), self._open(source, metadata) as file:
                # By their leaves, since a name with a dot could also mean a nested field.
                leaves = [k for k, path in enumerate(file.reader.column_paths) if path[0] in schema.names]
                table = file.reader.read_row_groups([index], leaves, use_threads=threads != 1)
                return pyarrow.table([table[name] for name in schema.names], schema)

        with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
            return pyarrow.concat_tables([schema.empty_table(), *pool.map(read_group, groups)])


class _MemoryReader:
    """Of a file that has been read whole. Each of its batches is a row group."""

    def __init__(self, name: str) -> None:
        self.schema, batches = read_file(name)
        self.batches = list(batches)

    def read(self, columns: Sequence[int], groups: Sequence[int], threads: int) -> Any:
        return pyarrow.Table.from_batches([self.batches[k] for k in groups], self.schema).select(columns)


def _loaded_type(kind: Any, how: Loading) -> Any:
    """As the options that change types would leave it."""
    types = pyarrow.types
    if how.views_as_offsets and (types.is_string_view(kind) or types.is_binary_view(kind)):
        return pyarrow.string() if types.is_string_view(kind) else pyarrow.binary()
    if how.narrow_decimals and types.is_decimal(kind) and kind.bit_width > 64:
        return pyarrow.decimal64(kind.precision, kind.scale) if kind.precision <= _DECIMAL64_DIGITS else kind
    fields = [kind.field(k).with_type(_loaded_type(kind.field(k).type, how)) for k in range(kind.num_fields)]
    if types.is_struct(kind):
        return pyarrow.struct(fields)
    if types.is_map(kind):
        return pyarrow.map_(*fields[0].type, kind.keys_sorted)
    if types.is_large_list(kind):
        return pyarrow.large_list(fields[0])
    if types.is_list(kind) or types.is_fixed_size_list(kind):
        return pyarrow.list_(fields[0], getattr(kind, "list_size", -1))
    return kind


def _of_schema(data: _core.ArrowData | None, schema: _core.Schema) -> _core.ArrowData | None:
    if data is not None and layout_of(data.schema) != layout_of(schema):
        raise UnsupportedError("a row group has more values than a column's type can index")
    return data


def _text_of(clause: Clause) -> str:
    return clause if isinstance(clause, str) else ", ".join(clause or ())


class LiveTable:
    """Stands in for the extension's table. `direct` decodes the columns that are not `live`."""

    format_version = 0

    def __init__(
        self, reader: _Reader, direct: _core.Table | None, rows: list[int], stored_bytes: int
    ) -> None:
        self._reader, self.direct, self._rows, self.stored_bytes = reader, direct, rows, stored_bytes
        self.rows, self.row_groups = sum(rows), len(rows)
        known = pyarrow.schema(_SchemaExporter(direct.schema)) if direct else reader.schema
        self.live = [direct is None or bool(direct.obstacle(k)) for k in range(len(known))]
        fields = [(reader.schema if live else known).field(k) for k, live in enumerate(self.live)]
        self._schema = pyarrow.schema(fields, known.metadata)
        self.schema = _core.import_schema(self._schema.__arrow_c_schema__())

    def _columns(self, how: Loading) -> list[int]:
        if how.columns is None:
            return list(range(len(self.live)))
        found = [self._schema.get_all_field_indices(name) for name in how.columns]
        for name, matches in zip(how.columns, found, strict=True):
            if len(matches) != 1:
                raise ArgumentError(
                    f"{len(matches)} columns are named {name!r}" if matches else f"unknown column {name!r}"
                )
        return [matches[0] for matches in found]

    def _groups(self, how: Loading) -> list[int]:
        groups = list(range(self.row_groups) if how.row_groups is None else how.row_groups)
        if max(groups, default=-1) >= self.row_groups:
            raise ArgumentError(f"there is no row group {max(groups)}; the table has {self.row_groups}")
        return groups

    def _read(self, columns: list[int], groups: list[int], how: Loading) -> Any:
        """Under a limit, it stops at the first row group that passes it."""
        threads = thread_count(how.threads)
        if how.memory_limit is None or not groups or not columns:
            return self._reader.read(columns, groups, threads)
        parts, left = [], how.memory_limit
        for group in groups:
            parts.append(self._reader.read(columns, [group], threads))
            left -= parts[-1].nbytes
            if left <= 0:
                raise OutOfMemoryError(
                    f"the load needs more than its memory limit of {how.memory_limit} bytes"
                )
        return pyarrow.concat_tables(parts)

    def load(self, how: Loading) -> _core.ArrowData:
        columns, groups = self._columns(how), self._groups(how)
        live = [k for k in columns if self.live[k]]
        if self.direct and not live:
            return self.direct.load(how.request())
        read = self._read(live, groups, how)
        schema, batches = read.schema, read.to_batches()
        wanted = pyarrow.schema([field.with_type(_loaded_type(field.type, how)) for field in schema])
        if wanted != schema:
            schema, batches = wanted, [batch.cast(wanted) for batch in batches]
        feed = feed_of_batches(schema.with_metadata(self._schema.metadata or {}), iter(batches))
        limit = how.memory_limit and how.memory_limit - read.nbytes
        options = (stream_handle(how.stream), 0, thread_count(how.threads), core_trace(how.trace))
        sent = _core.feed_to_device(feed, _core.request(resolve(how.device), *options))
        if self.direct is None or len(live) == len(columns):
            return sent
        names = [self._schema.names[k] for k in columns if not self.live[k]]
        decoded = self.direct.load(how._replace(columns=names, memory_limit=limit).request())
        return _core.interleave(decoded, sent, [self.live[k] for k in columns])

    def batches(self, how: Loading) -> _core.Feed:
        if self.direct and not any(self.live[k] for k in self._columns(how)):
            return self.direct.batches(how.request(), how.stream)
        loads = (self.load(how._replace(row_groups=[k])) for k in self._groups(how))
        schema = self.load(how._replace(row_groups=[])).schema
        return _core.feed_from_function(
            schema, lambda: _of_schema(next(loads, None), schema), resolve(how.device)
        )

    def for_scan(self, how: Loading, clauses: Sequence[Clause]) -> tuple[_core.Table, Loading]:
        """A table with the columns that a query may name. If one is live, they are packed in memory."""
        select, _, group_by = texts = [_text_of(clause) for clause in clauses]
        query = " ".join(texts).lower().replace('""', '"')
        has_all = _EVERY_COLUMN.search(select) or not (select.strip() or group_by.strip())
        named = [
            k
            for k, name in enumerate(self._schema.names)
            if has_all or re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", query)
        ]
        if self.direct and not any(self.live[k] for k in named):
            return self.direct, how
        columns = None if has_all or not named else [self._schema.names[k] for k in named]
        batches = self.batches(Loading(columns, "cpu", how.row_groups, threads=how.threads))
        packed = pack_to_bytes(BatchReader(batches), threads=how.threads, independent=True)
        return _core.open_memory(_core.borrow_buffer(packed)), how._replace(row_groups=None)

    def pin(self, device: str) -> "LiveTable":
        return LiveTable(self._reader, self.direct and self.direct.pin(device), self._rows, self.stored_bytes)

    def upload(self, device: str) -> NoReturn:
        raise UnsupportedError("only a packed table can be uploaded")

    def describe(self, column: int, row_group: int) -> "_core._Chunk":
        if self.direct:
            return self.direct.describe(column, row_group)
        read = self._reader.read([column], self._groups(Loading(None, "cpu", [row_group])), 1)
        return read.num_rows, read[0].null_count, read.nbytes, 0, [], [], []

    def explain(self, column: int, row_group: int) -> list[tuple[str, str]]:
        return self.direct.explain(column, row_group) if self.direct else []


class _SchemaExporter:
    def __init__(self, schema: _core.Schema) -> None:
        self._schema = schema

    def __arrow_c_schema__(self) -> object:
        return self._schema.capsule()


def open_parquet(direct: _core.Table, source: _core.Memory | None) -> LiveTable:
    """`source` has the bytes, unless the table has files."""
    reader = _ParquetReader(direct.files() if source is None else [pyarrow.py_buffer(host_bytes(source))])
    rows = [direct.describe(0, group)[0] for group in range(direct.row_groups)]
    return LiveTable(reader, direct, rows, direct.stored_bytes)


def open_other(name: str) -> LiveTable:
    reader = _MemoryReader(name)
    return LiveTable(reader, None, [batch.num_rows for batch in reader.batches], Path(name).stat().st_size)
