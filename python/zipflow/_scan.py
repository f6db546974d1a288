"""Scanning a table, or columns that were never packed."""

from collections.abc import Iterable, Mapping

from . import _core, _text
from ._arguments import StreamLike, naming, resolve, stream_handle, text, thread_count, wrong_type
from ._arrow import ArrowLike, array_in_place, is_arrow
from ._batch import Batch
from ._borrow import borrow_vector
from ._errors import ArgumentError, UnsupportedError
from ._loading import Loading
from ._query import Clause, Keys, make_query
from ._system import Trace
from ._table import Table

_ARROW_FORMATS = {
    "int8": "c",
    "int16": "s",
    "int32": "i",
    "int64": "l",
    "uint8": "C",
    "uint16": "S",
    "uint32": "I",
    "uint64": "L",
    "float16": "e",
    "float32": "f",
    "float64": "g",
}


def _column(values: object, threads: int, stream: int) -> _core.ArrowData:
    if is_arrow(values):
        return array_in_place(values, threads, stream)
    vector = borrow_vector(values, stream)
    if vector.dtype == "bool":
        # Arrow has a bit for each, and a scan is what can make those on any device.
        flags = _core.batch_of_columns(["flag"], [_core.array_of_values(vector._memory, "C", len(vector))])
        request = Loading(None, vector.device, threads=threads, stream=stream).request()
        return _core.scan_arrow(flags, _core.query("flag <> 0", "", ""), request).children()[0]
    if vector.dtype not in _ARROW_FORMATS:
        raise UnsupportedError(
            f"Arrow does not hold {vector.dtype} as it is; convert it, as pyarrow.array does"
        )
    return _core.array_of_values(vector._memory, _ARROW_FORMATS[vector.dtype], len(vector))


def _batch_of_mapping(data: Mapping[str, object], threads: int, stream: int) -> _core.ArrowData:
    if not data:
        raise ArgumentError("the data has no columns")
    names = [text("a column's name", name) for name in data]
    columns: list[_core.ArrowData] = []
    for name in names:
        with naming(f"column {name!r}"):
            if "\0" in name:
                raise ArgumentError("its name holds a null character")
            column = _column(data[name], threads, stream)
            first = columns[0] if columns else column
            if column.length != first.length:
                rows = _text.plural(column.length, "row")
                raise ArgumentError(f"it has {rows}, and {names[0]!r} has {first.length:,}")
            if column.device != first.device:
                raise ArgumentError(f"it is on {column.device}, and {names[0]!r} is on {first.device}")
        columns.append(column)
    return _core.batch_of_columns(names, columns)


def _record_batch(data: object, threads: int, stream: int) -> _core.ArrowData:
    if not is_arrow(data):
        if not isinstance(data, Mapping):
            raise wrong_type("data", "a Table, Arrow data or a dict of names and arrays", data)
        return _batch_of_mapping(data, threads, stream)
    batch = array_in_place(data, threads, stream)
    if batch.schema.format != "+s":
        kind = _text.type_name(batch.schema)
        raise ArgumentError(f'the data is one column of {kind}; give it a name, as in {{"x": column}}')
    return batch


def scan(
    data: Table | ArrowLike | Mapping[str, object],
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
    """`Table.scan`, also for data that is not packed. That is scanned where it lies, and has no row groups.

    data: a Table, a Batch, anything with Arrow's PyCapsule interface, or a dict of names and columns. A
        column is an Arrow array, or a tensor of one dimension that holds numbers or booleans. Only a stream
        of several batches is copied, to join them.
    """
    options = (row_groups, narrow_decimals, views_as_offsets, memory_limit, threads, stream, tune, trace)
    if isinstance(data, Table):
        return Batch(
            _core.scan(*data._for_scan(Loading(None, device, *options), select, where, group_by, keys))
        )
    handle = stream_handle(stream)
    source = _record_batch(data, thread_count(threads), handle)
    if device != "auto" and resolve(device) != source.device:
        raise ArgumentError(f"the data is on {source.device}, not on {device}; a scan runs where it lies")
    request = Loading(None, source.device, *options).request()
    query = make_query(select, where, group_by, keys, resolve(source.device), handle)
    return Batch(_core.scan_arrow(source, query, request))
