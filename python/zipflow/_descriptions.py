"""What a table says of how its chunks are stored and decoded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PartInfo:
    """One encoded sequence of a column."""

    field: str  # a dotted path that starts with the column's name
    role: str  # "values", "validity", "offsets" or "high words"
    plan: str  # as `pack` takes it
    values: int
    stored_bytes: int


@dataclass(frozen=True)
class SharedTableInfo:
    """A dictionary, vocabulary or map that many row groups use."""

    index: int
    column: int  # whose plan uses it
    plan: str
    entries: int
    stored_bytes: int


@dataclass(frozen=True)
class ChunkInfo:
    """A column within one row group."""

    rows: int
    nulls: int
    raw_bytes: int
    stored_bytes: int
    parts: tuple[PartInfo, ...]
    # What else a load of it fetches.
    source_columns: tuple[int, ...]
    shared_tables: tuple[SharedTableInfo, ...]


@dataclass(frozen=True)
class KernelInfo:
    stages: str  # a line for each
    source: str  # CUDA C++
