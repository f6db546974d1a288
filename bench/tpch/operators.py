"""Joins, group-bys and sorts over arrays of integers, in the calls that NumPy and CuPy share.

Keys lie from 0 to below a `span`, so they address a table directly and need no hashing. Only what finds a
number of rows waits for the GPU.
"""

import sys
from types import ModuleType

import numpy as np

from .machine import Array


def library_of(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else sys.modules["cupy"]


def to_host(array: Array) -> Array:
    return array if isinstance(array, np.ndarray) else array.get()


def rows_where(condition: Array) -> Array:
    return library_of(condition).flatnonzero(condition)


def mask(keys: Array, span: int) -> Array:
    """For `x IN $name`."""
    table = library_of(keys).zeros(span, np.bool_)
    table[keys] = True
    return table


def join(keys: Array, span: int, probes: Array) -> Array:
    """For each probe, the row of `keys` that holds it, which there must be. If there are several, all probes
    get the same."""
    arrays = library_of(keys)
    row_type = np.int32 if len(keys) < 2**31 else np.int64
    table = arrays.empty(span, row_type)
    table[keys] = arrays.arange(len(keys), dtype=row_type)
    return table[probes]


def sparse_join(keys: Array, probes: Array) -> Array:
    """The same where the span is too large for a table."""
    order = ascending(keys)
    return order[library_of(keys).searchsorted(keys[order], probes)]


def sum_by(keys: Array, span: int, values: Array) -> Array:
    """A sum for every key below `span`. With 1 for the values, it counts."""
    arrays = library_of(keys)
    sums = arrays.zeros(span, np.int64)
    arrays.add.at(sums, keys, values)
    return sums


def min_by(keys: Array, span: int, values: Array) -> Array:
    arrays = library_of(keys)
    least = arrays.full(span, np.iinfo(np.int64).max, np.int64)
    arrays.minimum.at(least, keys, values)
    return least


def group_sums(keys: Array, span: int, values: Array) -> tuple[Array, Array]:
    """The keys that occur, in order, and their sums."""
    sums = sum_by(keys, span, values)
    present = rows_where(mask(keys, span))
    return present, sums[present]


def count_distinct(keys: Array, span: int, values: Array, value_span: int) -> Array:
    """For every key below `span`."""
    arrays = library_of(keys)
    pairs = arrays.sort(keys * value_span + values)
    is_new = arrays.ones(len(pairs), np.int64)
    is_new[1:] = pairs[1:] != pairs[:-1]
    return sum_by(pairs // value_span, span, is_new)


def ascending(values: Array) -> Array:
    """Rows in the order of their values. Those that tie keep theirs."""
    return values if len(values) == 0 else library_of(values).argsort(values, kind="stable")


def top(values: Array, count: int) -> Array:
    """The rows, in order, of the `count` greatest values and of all that tie with them."""
    arrays = library_of(values)
    if len(values) <= count:
        return arrays.arange(len(values))
    return rows_where(values >= arrays.sort(values)[-count])
