"""One schema for partitions that each found their own, changing no value.

A column that is empty or all null in a partition says nothing of its type there. Others may differ only in
ways that come from the values: a decimal's digits, the width of a categorical's codes or of offsets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from . import _pandas


class Shape(NamedTuple):
    schema: pa.Schema
    rows: int
    nulls: list[int]  # of each column

    @staticmethod
    def of(table: pa.Table) -> "Shape":
        return Shape(table.schema, table.num_rows, [column.null_count for column in table.columns])


def widens(kind: pa.DataType, wider: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind) and pa.types.is_dictionary(wider):
        return widens(kind.value_type, wider.value_type)
    if pa.types.is_list(kind) and pa.types.is_list(wider):
        return widens(kind.value_type, wider.value_type)
    large = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}
    return (
        kind == wider
        or pa.types.is_null(kind)
        or (pa.types.is_decimal(kind) and pa.types.is_decimal(wider))
        or any(kind == short and wider == long for short, long in large.items())
    )


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    if first == second:
        return first
    try:
        schemas = [pa.schema({"": first}), pa.schema({"": second})]
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None
    return common if widens(first, common) and widens(second, common) else None


def mismatch(name: str, first: tuple[object, int], second: tuple[object, int]) -> TypeError:
    return TypeError(
        f"column {name!r} is {first[0]} in partition {first[1]} but {second[0]} in partition {second[1]}; "
        "give it one type in all of them"
    )


def telling_partitions(shapes: Sequence[Shape], column: int) -> list[int]:
    numbers = range(len(shapes))
    with_values = [n for n in numbers if shapes[n].nulls[column] < shapes[n].rows]
    return with_values or [max(numbers, key=lambda n: shapes[n].rows)]


def common_field(shapes: Sequence[Shape], column: int) -> pa.Field:
    first, *others = telling_partitions(shapes, column)
    field = shapes[first].schema.field(column)
    for other in others:
        kind = shapes[other].schema.field(column).type
        if (common := common_type(field.type, kind)) is None:
            raise mismatch(field.name, (field.type, first), (kind, other))
        field = field.with_type(common)
    return field.with_nullable(any(shape.schema.field(column).nullable for shape in shapes))


def common_note(
    shapes: Sequence[Shape], notes: Sequence[Sequence[_pandas.Note]], column: int
) -> _pandas.Note:
    first, *others = telling_partitions(shapes, column)
    note = notes[first][column]
    dtype = _pandas.dtype_name(note)
    if not _pandas.holds_nulls(dtype):
        others += [n for n, shape in enumerate(shapes) if shape.nulls[column]]
    for other in others:
        if (found := _pandas.dtype_name(notes[other][column])) != dtype:
            raise mismatch(note["field_name"], (dtype, first), (found, other))
    return note


def common_schema(shapes: Sequence[Shape]) -> pa.Schema:
    first = max(range(len(shapes)), key=lambda n: shapes[n].rows > 0)
    schema = shapes[first].schema
    for number, shape in enumerate(shapes):
        if shape.rows and shape.schema.names != schema.names:
            raise ValueError(
                f"partition {number} has the columns {shape.schema.names}, "
                f"but partition {first} has {schema.names}"
            )
    # An empty partition often lacks a name for its index, or any column at all.
    shapes = [shape if shape.rows else Shape(schema, 0, [0] * len(schema)) for shape in shapes]
    columns = range(len(schema))
    common = pa.schema([common_field(shapes, column) for column in columns], schema.metadata)
    notes = [_pandas.column_notes(shape.schema) for shape in shapes]
    if not all(list(each) == schema.names for each in notes) or not schema.pandas_metadata:
        return common
    listed = [list(each.values()) for each in notes]
    return _pandas.with_column_notes(common, [common_note(shapes, listed, column) for column in columns])


def fits(own: pa.Schema, common: pa.Schema) -> bool:
    def dtypes(schema: pa.Schema) -> list[tuple[str, str | None]]:
        notes = _pandas.column_notes(schema).values()
        return [(_pandas.dtype_name(note), note.get(_pandas.CATEGORIES_DTYPE)) for note in notes]

    return own == common and dtypes(own) == dtypes(common)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def convert(number: int, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
        if number >= table.num_columns:
            return pa.nulls(0, kind)
        column = table.column(number)
        if column.type == kind:
            return column
        return pa.nulls(len(column), kind) if column.null_count == len(column) else column.cast(kind)

    if table.num_rows and table.schema.pandas_metadata and schema.pandas_metadata:
        # Its other notes stay its own, such as the range of its index.
        notes = _pandas.column_notes(schema).values()
        schema = _pandas.with_column_notes(schema.with_metadata(table.schema.metadata), notes)
    return pa.table([convert(number, kind) for number, kind in enumerate(schema.types)], schema=schema)
