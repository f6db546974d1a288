"""Files as partitions. The client reads only footers, and each worker decodes on its own device."""

import functools
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import dask
import dask.bag
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import clear_known_categories

import zipflow

from . import _pandas
from ._folder import Source, find_files

FOOTER_THREADS = 16  # They wait for a network file system, not for a core.


class Footer(NamedTuple):
    path: Path
    stamp: tuple[int, int]
    schema: pa.Schema
    row_groups: int


class Piece(NamedTuple):
    path: Path
    stamp: tuple[int, int]
    row_groups: range


def stamp_of(path: Path) -> tuple[int, int]:
    """Changes when the file is replaced, and with it the keys of the tasks that read it."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def read_footer(path: Path) -> Footer:
    stamp = stamp_of(path)
    table = zipflow.open(path)
    return Footer(path, stamp, pa.schema(table), table.row_groups)


def check_alike(first: Footer, other: Footer) -> None:
    def describe(field: pa.Field | None) -> str:
        return "no more columns" if field is None else f"{field.name!r} of {field.type}"

    for expected, found in itertools.zip_longest(first.schema, other.schema):
        if expected is None or found is None or (expected.name, expected.type) != (found.name, found.type):
            raise ValueError(
                f"{other.path}: has {describe(found)} where {first.path} has {describe(expected)}; "
                "all files must have one schema"
            )


def cut(footer: Footer, row_groups: int | None) -> list[Piece]:
    """A file with no rows is still a partition."""
    groups = range(footer.row_groups)
    step = row_groups or len(groups) or 1
    return [Piece(footer.path, footer.stamp, groups[n : n + step]) for n in range(0, len(groups) or 1, step)]


def plan(source: Source, columns: Sequence[str] | None, row_groups: int | None) -> tuple[Footer, list[Piece]]:
    if row_groups is not None and row_groups < 1:
        raise ValueError(f"row_groups_per_partition must be at least 1, or None; it is {row_groups}")
    if isinstance(columns, str):
        raise TypeError(f"columns must be a list of names, such as [{columns!r}]")
    with ThreadPoolExecutor(FOOTER_THREADS) as pool:
        footers = list(pool.map(read_footer, find_files(source)))
    first = footers[0]
    for footer in footers[1:]:
        check_alike(first, footer)
    for name in columns or []:
        if name not in first.schema.names:
            raise ValueError(f"{first.path}: has no column {name!r}")
    return first, [piece for footer in footers for piece in cut(footer, row_groups)]


def open_piece(piece: Piece) -> zipflow.Table:
    try:
        table = zipflow.open(piece.path)
    except OSError as error:
        raise type(error)(f"{error}; every worker must see the files at the client's path") from None
    if stamp_of(piece.path) != piece.stamp:
        raise ValueError(f"{piece.path}: has changed since the collection was made; read it again")
    return table


def load_batch(piece: Piece, columns: list[str] | None, device: str, threads: int) -> zipflow.Batch:
    groups = list(piece.row_groups)
    return open_piece(piece).load(columns=columns, row_groups=groups, device=device, threads=threads)


def load_frame(piece: Piece, schema: pa.Schema, columns: list[str]) -> pd.DataFrame:
    """Dask narrows `columns` to those that the computation uses."""
    file = open_piece(piece)

    def load(names: list[str], groups: range) -> zipflow.Batch:
        return file.load(
            columns=names, row_groups=list(groups), device="cpu", threads=1, views_as_offsets=True
        )

    batch = load(columns + _pandas.index_columns(schema), piece.row_groups)
    first_row = load([], range(piece.row_groups.start)).rows
    rows = _pandas.stored_range(pa.schema(file), file.rows)[first_row : first_row + batch.rows]
    return _pandas.to_frame(pa.table(batch), schema, columns, rows)


def read(
    source: Source, columns: Sequence[str] | None = None, *, row_groups_per_partition: int | None = 1
) -> dd.DataFrame:
    """A Dask DataFrame of a folder, a glob, a file or a list of these, decoded on the workers' CPUs.

    A partition never spans files; `row_groups_per_partition=None` makes each file one.
    """
    first, pieces = plan(source, columns, row_groups_per_partition)
    index = _pandas.index_columns(first.schema)
    names = [name for name in (first.schema.names if columns is None else columns) if name not in index]
    if len(set(names)) < len(names):
        raise ValueError(f"{first.path}: a frame cannot have two columns of one name: {names}")
    meta = load_frame(Piece(first.path, first.stamp, range(0)), first.schema, names)
    # Dask would turn every column of objects into strings, even dates and bytes.
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            load_frame,
            pieces,
            args=[first.schema],
            columns=names,
            meta=clear_known_categories(meta),
            label="read-zipflow",
        )


def read_batches(
    source: Source,
    columns: Sequence[str] | None = None,
    *,
    row_groups_per_partition: int | None = 1,
    device: str = "auto",
    threads: int = 1,
) -> dask.bag.Bag:
    """A Dask Bag with a `zipflow.Batch` in each partition. Each worker resolves `device` for itself."""
    _, pieces = plan(source, columns, row_groups_per_partition)
    names = None if columns is None else list(columns)
    load = functools.partial(load_batch, columns=names, device=device, threads=threads)
    return dask.bag.from_sequence(pieces, partition_size=1).map(load)
