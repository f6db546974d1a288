"""Packing a collection, a file for each partition.

Each run of a task writes a file of its own and returns its name, so a task may be retried or run twice at
once. The client then gives those files their names, which is the one step that must not be repeated.
"""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.bag
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed

import zipflow

from . import _folder, _pandas, _schemas


class Staged(NamedTuple):
    path: Path
    shape: _schemas.Shape


class Writer:
    def __init__(self, staging: Path, index: bool, options: dict[str, Any]) -> None:
        self.staging = staging
        self.index = index
        self.options = {"threads": 1, **options}  # Dask runs a task on each core already.

    def to_arrow(self, partition: Any) -> pa.Table:
        if isinstance(partition, pd.DataFrame):
            return _pandas.to_arrow(partition, self.index)
        if isinstance(partition, zipflow.Batch):
            return pa.table(partition.to_cpu())
        if hasattr(partition, "__arrow_c_stream__") or hasattr(partition, "__arrow_c_array__"):
            return pa.table(partition)
        raise TypeError(f"cannot pack a {type(partition).__name__}: it is not a frame or an Arrow table")

    def write(self, table: pa.Table) -> Path:
        if not self.staging.is_dir():
            raise FileNotFoundError(
                f"{self.staging}: not found; every worker must see the folder at the client's path, "
                "and no other pack may write to it"
            )
        path = self.staging / f"{uuid.uuid4().hex}.part"  # Not .zf, so that no search for tables finds it.
        zipflow.pack(table, path, **self.options)
        return path

    def pack_tables(self, partitions: Iterable[Any]) -> Staged:
        tables = [self.to_arrow(partition) for partition in partitions] or [pa.table({})]
        if len(tables) > 1:
            schema = _schemas.common_schema([_schemas.Shape.of(table) for table in tables])
            tables = [pa.concat_tables(_schemas.conform(table, schema) for table in tables)]
        return Staged(self.write(tables[0]), _schemas.Shape.of(tables[0]))

    def pack_table(self, partition: Any) -> Staged:
        return self.pack_tables([partition])

    def repack(self, path: Path, schema: pa.Schema) -> Path:
        batch = zipflow.open(path).load(device="cpu", threads=1)
        return self.write(_schemas.conform(pa.table(batch), schema))


def partitions_of(collection: Any, index: bool) -> list[Delayed]:
    if isinstance(collection, dd.DataFrame):
        _pandas.check_names(collection._meta, index)
    if isinstance(collection, dd.DataFrame | dask.bag.Bag):
        return list(collection.to_delayed())
    if isinstance(collection, list | tuple) and all(isinstance(each, Delayed) for each in collection):
        if not collection:
            raise ValueError("there is no partition to pack")
        return list(collection)
    raise TypeError(
        f"cannot pack a {type(collection).__name__}: give a Dask DataFrame, a Bag of tables "
        "or a list of delayed tables"
    )


def pack(
    collection: dd.DataFrame | dask.bag.Bag | list[Delayed],
    folder: _folder.PathName,
    *,
    overwrite: bool = False,
    index: bool = True,
    **options: Any,
) -> list[Path]:
    """Computes `collection` and packs each partition into a file in `folder`. Returns the files.

    The folder changes only once all partitions are packed. `overwrite` replaces the parts of an earlier
    pack, and nothing else. `index` stores a frame's index. `options` go to `zipflow.pack`.
    """
    partitions = partitions_of(collection, index)
    with _folder.staging_folder(_folder.local_path(folder), overwrite) as staging:
        writer = Writer(staging, index, options)
        first_pass = writer.pack_tables if isinstance(collection, dask.bag.Bag) else writer.pack_table
        staged = dask.compute(*(dask.delayed(first_pass)(partition) for partition in partitions))
        schema = _schemas.common_schema([part.shape for part in staged])
        paths = dask.compute(
            *(
                path if _schemas.fits(shape.schema, schema) else dask.delayed(writer.repack)(path, schema)
                for path, shape in staged
            )
        )
        return _folder.commit(staging, paths, overwrite)
