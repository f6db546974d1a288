"""Opening a packed table or another format's files, and loading or scanning it, whole or in batches."""

import importlib.util
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core, _text
from ._arguments import (
    PathLike,
    StreamLike,
    count,
    file_path,
    resolve,
    stream_handle,
)
from ._array import host_bytes
from ._arrow import StreamExporter
from ._batch import Batch, column_index
from ._borrow import borrow
from ._descriptions import ChunkInfo, KernelInfo, PartInfo, SharedTableInfo
from ._errors import ArgumentError, CorruptError, UnsupportedError
from ._loading import Loading
from ._query import Clause, Keys, make_query
from ._system import Trace

if TYPE_CHECKING:
    from typing_extensions import Buffer

    from ._live import LiveTable

# Any other file is taken for a packed table or for Parquet, so that a damaged one is never read as text.
_LIVE_SUFFIXES = frozenset({".arrow", ".arrows", ".feather", ".orc", ".csv", ".tsv", ".tbl"})


class BatchReader(StreamExporter):
    """An iterator of batches, which is also an Arrow stream of those that are left."""

    def __init__(self, feed: _core.Feed) -> None:
        """Private: use `Table.batches` or `Table.scan_batches`."""
        self._batches = feed

    def _feed(self) -> _core.Feed:
        return self._batches

    def __iter__(self) -> "BatchReader":
        return self

    def __next__(self) -> Batch:
        data = self._batches.next()
        if data is None:
            raise StopIteration
        return Batch(data)

    def __arrow_c_schema__(self) -> object:
        return self._batches.schema.capsule()

    def __repr__(self) -> str:
        fields = self._batches.schema.children
        heading = f"<zipflow.BatchReader on {self._batches.device}: {_text.plural(len(fields), 'column')}>"
        return _text.with_columns(heading, fields)


class Table(StreamExporter):
    """An open table, which any number of threads may use at once. As an Arrow stream it decodes on the
    CPU, a row group at a time. It pickles as its path, or else its bytes."""

    def __init__(
        self, table: "_core.Table | LiveTable", source: str | list[str] | _core.Memory | None
    ) -> None:
        """Private: use `zipflow.open`."""
        if not hasattr(table, "format_version") or isinstance(table, Table):
            raise TypeError("a Table is not made directly; use zipflow.open()")
        self._table: _core.Table | LiveTable | None = table
        self._source = source

    def _open(self) -> "_core.Table | LiveTable":
        table = self._table  # once, since another thread may close it
        if table is None:
            raise ArgumentError("the table is closed")
        return table

    def _for_tuning(self) -> _core.Table:
        table = self._open()
        if not isinstance(table, _core.Table):
            raise UnsupportedError("only a packed table can be tuned")
        return table

    def _for_scan(
        self, how: Loading, select: Clause, where: str | None, group_by: Clause, keys: Keys
    ) -> tuple[_core.Table, _core.Query, _core.LoadRequest]:
        table, how = self._open(), how.checked()
        select, group_by = (list(each) if isinstance(each, Iterator) else each for each in (select, group_by))
        query = make_query(select, where, group_by, keys, resolve(how.device), stream_handle(how.stream))
        if not isinstance(table, _core.Table):
            table, how = table.for_scan(how, (select, where, group_by))
        return table, query, how.request()

    def _feed(self) -> _core.Feed:
        return self.batches(device="cpu")._feed()

    @property
    def rows(self) -> int:
        return self._open().rows

    @property
    def row_groups(self) -> int:
        """How many there are."""
        return self._open().row_groups

    @property
    def row_group_rows(self) -> list[int]:
        """The rows of each row group."""
        table = self._open()
        groups = range(table.row_groups)
        if table.schema.children:
            return [table.describe(0, group)[0] for group in groups]
        return [self.load(device="cpu", row_groups=[group]).rows for group in groups]

    @property
    def column_names(self) -> list[str]:
        """`pyarrow.schema(table)` has their types too, and decodes nothing."""
        return [field.name for field in self._open().schema.children]

    @property
    def column_paths(self) -> dict[str, str]:
        """How each column reaches the device: "packed"; "direct", decoded from Parquet's own pages; or
        "live", read by pyarrow and then transferred."""
        table, names = self._open(), self.column_names
        if isinstance(table, _core.Table):
            return dict.fromkeys(names, "packed" if table.format_version else "direct")
        return {name: "live" if live else "direct" for name, live in zip(names, table.live, strict=True)}

    @property
    def stored_bytes(self) -> int:
        return self._open().stored_bytes

    @property
    def format_version(self) -> int:
        """Of the .zf format, and 0 for any other."""
        return self._open().format_version

    def load(
        self,
        columns: Iterable[str] | None = None,
        device: str = "auto",
        *,
        row_groups: Iterable[int] | None = None,
        narrow_decimals: bool = False,
        views_as_offsets: bool = False,
        memory_limit: int | None = None,
        threads: int = 0,
        stream: StreamLike = None,
        tune: bool = True,
        trace: Trace | None = None,
    ) -> Batch:
        """Decodes these columns of these row groups, in the order given, and returns when they are complete.

        device: "cpu", "cuda" or "cuda:N"; "auto" is the first GPU if it can be used, and else the CPU.
        narrow_decimals: wider decimals of at most 18 digits arrive as decimal64.
        views_as_offsets: string and binary views arrive as offsets and bytes.
        memory_limit: the most bytes that it may take on the device, working space included.
        threads: for reading, checking, compiling and decoding on the CPU; 0 uses every core.
        stream: the kernels run after the work that it holds.
        tune: lets a large load time a few schedules for kernels that this card has not tuned yet.
        """
        table = self._open()
        options = (row_groups, narrow_decimals, views_as_offsets, memory_limit, threads, stream, tune, trace)
        how = Loading(columns, device, *options)
        return Batch(
            table.load(how.request()) if isinstance(table, _core.Table) else table.load(how.checked())
        )

    def batches(
        self,
        columns: Iterable[str] | None = None,
        device: str = "auto",
        *,
        row_groups: Iterable[int] | None = None,
        narrow_decimals: bool = False,
        views_as_offsets: bool = False,
        memory_limit: int | None = None,
        threads: int = 0,
        stream: StreamLike = None,
        tune: bool = True,
        trace: Trace | None = None,
    ) -> BatchReader:
        """As `load`, in batches of whole row groups that each fit `memory_limit`, or else of one each. Drop a
        batch before asking for the next to stay within the limit."""
        table = self._open()
        options = (row_groups, narrow_decimals, views_as_offsets, memory_limit, threads, stream, tune, trace)
        how = Loading(columns, device, *options)
        if isinstance(table, _core.Table):
            return BatchReader(table.batches(how.request(), stream))
        return BatchReader(table.batches(how.checked()))

    def scan(
        self,
        select: Clause = None,
        where: str | None = None,
        group_by: Clause = None,
        *,
        keys: Keys = None,
        device: str = "auto",
        row_groups: Iterable[int] | None = None,
        narrow_decimals: bool = False,
        views_as_offsets: bool = False,
        memory_limit: int | None = None,
        threads: int = 0,
        stream: StreamLike = None,
        tune: bool = True,
        trace: Trace | None = None,
    ) -> Batch:
        """Filters, computes and aggregates while it decodes. Rows keep their order and arrive on the device;
        aggregates arrive on the CPU, sorted by their keys. The other options are those of `load`.

        select: SQL's expressions, such as "a, b * 2 AS c", or a list of them; by default every column.
        where: a condition, such as "a > 5 AND b IN $wanted".
        group_by: expressions, names from `select` or places in it from 1, or a list of them.
        keys: what each `IN $name` looks among, on the host or the scan's GPU: integers, or booleans of which
            the true ones' places are the keys.
        narrow_decimals: every decimal arrives as decimal64, and one of more than 18 digits is an error.
        """
        options = (row_groups, narrow_decimals, views_as_offsets, memory_limit, threads, stream, tune, trace)
        table, query, request = self._for_scan(Loading(None, device, *options), select, where, group_by, keys)
        return Batch(_core.scan(table, query, request))

    def scan_batches(
        self,
        select: Clause = None,
        where: str | None = None,
        group_by: Clause = None,
        *,
        keys: Keys = None,
        device: str = "auto",
        row_groups: Iterable[int] | None = None,
        narrow_decimals: bool = False,
        views_as_offsets: bool = False,
        memory_limit: int | None = None,
        threads: int = 0,
        stream: StreamLike = None,
        tune: bool = True,
        trace: Trace | None = None,
    ) -> BatchReader:
        """As `scan`, in batches that each fit `memory_limit`, or else one for each row group. None is empty,
        except that aggregates always come as one. The keys must not change until the last is read."""
        options = (row_groups, narrow_decimals, views_as_offsets, memory_limit, threads, stream, tune, trace)
        table, query, request = self._for_scan(Loading(None, device, *options), select, where, group_by, keys)
        return BatchReader(_core.scan_batches(table, query, request, stream))

    def pin(self, device: str = "auto") -> "Table":
        """A checked copy of the packed bytes in host memory, pinned for a GPU: the fastest source to load."""
        return Table(self._open().pin(resolve(device)), self._path())

    def upload(self, device: str = "cuda") -> "Table":
        """A checked copy of the packed bytes in a GPU's memory. Loads to that GPU then only decode."""
        return Table(self._open().upload(resolve("cuda" if device == "auto" else device)), self._path())

    def describe(self, column: str | int, row_group: int = 0) -> ChunkInfo:
        """How a column is stored in a row group."""
        chunk = self._open().describe(column_index(self.column_names, column), count("row_group", row_group))
        parts = tuple(PartInfo(*part) for part in chunk[4])
        return ChunkInfo(*chunk[:4], parts, tuple(chunk[5]), tuple(SharedTableInfo(*t) for t in chunk[6]))

    def explain(self, column: str | int, row_group: int = 0) -> list[KernelInfo]:
        """The kernels that decode it, in launch order. Needs no GPU."""
        kernels = self._open().explain(column_index(self.column_names, column), count("row_group", row_group))
        return [KernelInfo(*kernel) for kernel in kernels]

    @property
    def closed(self) -> bool:
        return self._table is None

    def close(self) -> None:
        """Lets go of the file or the memory. Batches, readers and loads that have begun are not affected."""
        self._table = self._source = None

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __arrow_c_schema__(self) -> object:
        return self._open().schema.capsule()

    def _path(self) -> str | list[str] | None:
        source = self._source
        return None if isinstance(source, _core.Memory) else source

    def __reduce__(self) -> tuple[Callable[[Any], "Table"], tuple[str | list[str] | bytes]]:
        source = self._source
        self._open()
        if source is None:
            raise TypeError("a pinned or uploaded copy of bytes cannot be pickled; pickle the first table")
        return open, (host_bytes(source) if isinstance(source, _core.Memory) else source,)

    def __sizeof__(self) -> int:
        source = self._source
        return object.__sizeof__(self) + (source.size if isinstance(source, _core.Memory) else 0)

    def __repr__(self) -> str:
        table, path = self._table, self._path()
        if table is None:
            return "<zipflow.Table, closed>"
        fields = table.schema.children
        counts = ((table.rows, "row"), (len(fields), "column"), (table.row_groups, "row group"))
        facts = ", ".join([*(_text.plural(*each) for each in counts), _text.size(table.stored_bytes)])
        place = (
            _text.plural(len(path), "path") if isinstance(path, list) else repr(path) if path else "in memory"
        )
        if live := list(self.column_paths.values()).count("live"):
            facts += f", {_text.plural(live, 'column')} read by pyarrow"
        return _text.with_columns(f"<zipflow.Table {place}: {facts}>", fields)


def _with_live_columns(table: _core.Table, memory: _core.Memory | None = None) -> "_core.Table | LiveTable":
    """With no pyarrow the table stays as it is, and refuses to load those columns."""
    has_obstacle = any(table.obstacle(k) for k in range(len(table.schema.children)))
    if not has_obstacle or importlib.util.find_spec("pyarrow") is None:
        return table
    from ._live import open_parquet

    return open_parquet(table, memory)


def _open_file(name: str) -> "_core.Table | LiveTable":
    try:
        table = _core.open_file(name)
    except CorruptError:
        if _LIVE_SUFFIXES.isdisjoint(suffix.lower() for suffix in Path(name).suffixes) or name.endswith(
            (".zf", ".parquet")
        ):
            raise
    else:
        return _with_live_columns(table)
    from ._live import open_other

    return open_other(name)


def open(path: "PathLike | Sequence[PathLike] | Buffer") -> Table:
    """Opens a table. `Table.column_paths` says how each of its columns is loaded.

    path: one of these.
        A .zf or Parquet file, a folder of Parquet files, or a list of those. Only footers are read now.
        An Arrow IPC, ORC or CSV file, which pyarrow reads into memory now.
        The bytes of a .zf file, which are all checked now, or of a Parquet file. They are not copied, and
        must not change while the table is in use.
    """
    if isinstance(path, str | os.PathLike):
        name = file_path(path)
        return Table(_open_file(name), str(Path(name).absolute()))
    if isinstance(path, list | tuple):
        names = [file_path(each) for each in path]
        return Table(
            _with_live_columns(_core.open_files(names)), [str(Path(name).absolute()) for name in names]
        )
    try:
        memory = borrow(path, 0)._memory
    except TypeError:
        raise TypeError(f"open takes a path or packed bytes, not {type(path).__name__}") from None
    if memory.device != "cpu":
        raise ArgumentError(f"the packed bytes are on {memory.device}; open them on the host, and upload()")
    return Table(_with_live_columns(_core.open_memory(memory), memory), memory)
