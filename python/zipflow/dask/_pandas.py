"""pandas frames as Arrow tables and back, with no value or dtype changed.

pyarrow's notes in a schema say what each column was in pandas. Its own way back is not used: it turns
integers with nulls into floats, so a dtype would depend on the partition, and it cannot read the notes on
some Arrow-backed dtypes.
"""

import datetime
import decimal
import json
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

Note = dict[str, Any]

# Arrow gives these back as they were. It would cut a datetime among dates, and turn a tuple into a list.
EXACT_OBJECTS = {str, bytes, bool, int, float, decimal.Decimal, datetime.date}
# Ours, beside pyarrow's keys: it notes only the dtype of a categorical's codes.
CATEGORIES_DTYPE = "categories_dtype"


def column_notes(schema: pa.Schema) -> dict[str, Note]:
    notes = (schema.pandas_metadata or {}).get("columns", [])
    return {note.get("field_name", note["name"]): note for note in notes}


def with_column_notes(schema: pa.Schema, notes: Iterable[Note]) -> pa.Schema:
    content = json.dumps({**schema.pandas_metadata, "columns": list(notes)})
    return schema.with_metadata({**schema.metadata, b"pandas": content})


def index_columns(schema: pa.Schema) -> list[str]:
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str) and level in schema.names]


def dtype_name(note: Note) -> str:
    return "category" if note["pandas_type"] == "categorical" else str(note["numpy_type"])


def holds_nulls(dtype: str) -> bool:
    return dtype != "bool" and not (dtype.startswith(("int", "uint")) and dtype[-1].isdigit())


def exact_dtype_name(dtype: Any) -> str:
    """pandas prints ArrowDtype(string) as it would parse StringDtype, and pyarrow notes what it prints."""
    return "arrow[pyarrow]" if isinstance(dtype, pd.ArrowDtype) else str(dtype)


def check_objects(name: str, values: pd.Series | pd.Index) -> None:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.dtype.categories
    if values.dtype != object:
        return
    kinds = set(map(type, values.dropna()))
    if len(kinds) > 1 or not kinds <= EXACT_OBJECTS:
        found = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise TypeError(
            f"column {name!r} holds Python objects ({found}) that would not come back the same; "
            "give it a type, as with astype(pandas.ArrowDtype(...))"
        )


def check_names(frame: pd.DataFrame, index: bool) -> None:
    levels = [name for name in frame.index.names if name is not None] if index else []
    for name in [*frame.columns, *levels]:
        if not isinstance(name, str):
            raise TypeError(f"the name {name!r} is not a string, and would come back as one")
    if not frame.columns.is_unique:
        raise ValueError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")


def to_arrow(frame: pd.DataFrame, index: bool) -> pa.Table:
    check_names(frame, index)
    columns = list(frame.items())
    if index:
        columns += [("the index", frame.index.get_level_values(n)) for n in range(frame.index.nlevels)]
    for name, values in columns:
        check_objects(name, values)
    table = pa.Table.from_pandas(frame, preserve_index=index, nthreads=1)
    notes = list(column_notes(table.schema).values())
    for note, (_, values) in zip(notes, columns, strict=True):
        if isinstance(values.dtype, pd.CategoricalDtype):
            note[CATEGORIES_DTYPE] = exact_dtype_name(values.dtype.categories.dtype)
    return table.replace_schema_metadata(with_column_notes(table.schema, notes).metadata)


def stored_as(kind: pa.DataType) -> pa.DataType:
    kind = getattr(kind, "storage_type", kind)
    return pa.string() if kind == pa.large_string() else kind


def suits(dtype: Any, kind: pa.DataType) -> bool:
    """A note outlives the truth when a column is cast or replaced, and pandas would cast it back."""
    if pa.types.is_null(kind) or (pa.types.is_temporal(kind) and not hasattr(dtype, "__from_arrow__")):
        return True
    try:
        return bool(stored_as(pa.array(pd.Series([], dtype=dtype)).type) == stored_as(kind))
    except (TypeError, pa.ArrowException):
        return False


def to_values(array: pa.ChunkedArray, dtype: str | None) -> pd.Series:
    if dtype is None or dtype.endswith("[pyarrow]") or (array.null_count and not holds_nulls(dtype)):
        return pd.Series(pd.arrays.ArrowExtensionArray(array), copy=False)
    if dtype == "object":
        return pd.Series(array.to_pylist(), dtype=object)
    try:
        parsed = pd.api.types.pandas_dtype(dtype)
    except TypeError:  # It is another library's, which is not imported here.
        return to_values(array, None)
    if not suits(parsed, array.type):
        return to_values(array, None)
    if hasattr(parsed, "__from_arrow__"):
        return pd.Series(parsed.__from_arrow__(array), copy=False)
    # A copy, as Arrow's memory is read-only and a partition's owner may write to it.
    return array.to_pandas().rename(None).copy()


def to_column(array: pa.ChunkedArray, note: Note | None) -> pd.Series:
    dtype = note["numpy_type"] if note else None
    if not pa.types.is_dictionary(array.type) or (dtype or "").endswith("[pyarrow]"):
        return to_values(array, dtype)
    whole = array.combine_chunks()
    if note and CATEGORIES_DTYPE in note:
        categories = to_values(pa.chunked_array([whole.dictionary]), note[CATEGORIES_DTYPE])
        codes = whole.indices.fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(categories), ordered=whole.type.ordered))
    # Unlike categories, an Arrow dictionary may hold a null, or a value twice.
    if whole.dictionary.null_count or len(whole.dictionary.unique()) < len(whole.dictionary):
        return whole.dictionary_decode().to_pandas().astype(pd.CategoricalDtype(ordered=whole.type.ordered))
    return whole.to_pandas()


def stored_range(schema: pa.Schema, rows: int) -> pd.RangeIndex:
    """The index of a file of `rows` that has none among its columns."""
    match (schema.pandas_metadata or {}).get("index_columns"):
        case [{"kind": "range", "start": start, "stop": stop, "step": step, "name": name}]:
            # The note outlives the truth when files are filtered or joined.
            if len(range(start, stop, step)) == rows:
                return pd.RangeIndex(start, stop, step, name=name)
    return pd.RangeIndex(rows)


def to_frame(table: pa.Table, schema: pa.Schema, columns: Sequence[str], rows: pd.RangeIndex) -> pd.DataFrame:
    """`schema` has the notes, and `rows` serves if it names no index."""
    notes = column_notes(schema)
    frame = pd.DataFrame({name: to_column(table[name], notes.get(name)) for name in columns}, copy=False)
    levels = [
        pd.Index(to_column(table[name], notes[name]), name=notes[name]["name"])
        for name in index_columns(schema)
    ]
    frame.index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0] if levels else rows
    match (schema.pandas_metadata or {}).get("column_indexes"):
        case [{"name": name}]:
            frame.columns = frame.columns.rename(name)
    return frame
