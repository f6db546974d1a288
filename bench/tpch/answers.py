"""Comparing an answer with the reference. Rows that tie may come in any order, and LIMIT may keep any."""

import math
from collections import defaultdict
from typing import Any

import pyarrow as pa

from .standard import Query

Row = tuple[Any, ...]

# Only averages and quotients are floats. The two sides round them at different steps.
FLOAT_TOLERANCE = 1e-12


def _rows(table: pa.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _same(left: Row, right: Row) -> bool:
    return all(
        math.isclose(a, b, rel_tol=FLOAT_TOLERANCE) if type(a) is type(b) is float else a == b
        for a, b in zip(left, right, strict=True)
    )


def with_ties(query: Query, unlimited: pa.Table) -> pa.Table:
    """The reference: the rows within the query's limit, and those that tie with the last of them."""
    count = query.limit or len(unlimited)
    keys = unlimited.select(query.ordered_by)
    while count < len(unlimited) and keys.slice(count, 1).equals(keys.slice(count - 1, 1)):
        count += 1
    return unlimited.slice(0, count)


def difference(query: Query, answer: pa.Table, reference: pa.Table) -> str | None:
    """None if the answer is right."""
    count = min(query.limit or len(reference), len(reference))
    if answer.shape != (count, reference.num_columns):
        return f"its rows and columns are {answer.shape}, not {(count, reference.num_columns)}"
    places = [reference.column_names.index(name) for name in query.ordered_by]
    expected = _rows(reference)
    keys = [tuple(row[place] for place in places) for row in expected]
    unused: dict[Row, list[Row]] = defaultdict(list)
    for key, row in zip(keys, expected, strict=True):
        unused[key].append(row)
    for index, row in enumerate(_rows(answer)):
        tied = unused[keys[index]]
        match = next((each for each in tied if _same(row, each)), None)
        if match is None:
            return f"row {index + 1} is {row}, not {tied[0]}"
        tied.remove(match)
    return None
