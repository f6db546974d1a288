"""Packing Arrow data or another format's file into a table."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from . import _core
from ._arguments import PathLike, count, file_path, listed, resolve, text, thread_count, wrong_type
from ._arrow import ArrowLike, host_feed_of, is_arrow
from ._errors import ArgumentError

Target: TypeAlias = Literal["pcie", "fast_link", "resident", "measured"]
_TARGETS = ("pcie", "fast_link", "resident", "measured")  # the first three as C++ numbers them


class PackProgress(NamedTuple):
    rows: int
    stored_bytes: int


def _input(source: object) -> _core.Feed:
    if isinstance(source, str | os.PathLike):
        from ._files import feed_of_file

        return feed_of_file(file_path(source))
    if not is_arrow(source):
        expected = "a path, or Arrow data such as a table of pyarrow, pandas, Polars or DuckDB"
        raise wrong_type("the input", expected, source)
    return host_feed_of(source)


def _options(
    threads: int,
    row_group_rows: int | None,
    plans: Mapping[str, str] | None,
    target: Target,
    independent: bool,
    read_together: Iterable[Iterable[str]] | None,
) -> _core.PackOptions:
    if plans is not None and not isinstance(plans, Mapping):
        raise wrong_type("plans", "a dict of column names and plans", plans)
    if target not in _TARGETS:
        raise ArgumentError(f"unknown target {target!r}; use {', '.join(_TARGETS)}")
    if target == "measured":
        resolve("cuda")
    sets = [] if read_together is None else listed("read_together", read_together)
    return _core.pack_options(
        thread_count(threads),
        None if row_group_rows is None else count("row_group_rows", row_group_rows),
        {text("a column", name): text("a plan", plan) for name, plan in (plans or {}).items()},
        0 if target == "measured" else _TARGETS.index(target),
        target == "measured",
        bool(independent),
        [[text("a column", name) for name in listed("each set of read_together", names)] for names in sets],
    )


def _reporter(progress: Callable[[PackProgress], object] | None) -> Callable[[int, int], object]:
    if progress is not None and not callable(progress):
        raise wrong_type("progress", "a function", progress)
    return lambda rows, stored_bytes: None if progress is None else progress(PackProgress(rows, stored_bytes))


def pack(
    arrow_data: ArrowLike | PathLike,
    path: PathLike,
    *,
    overwrite: bool = True,
    threads: int = 0,
    row_group_rows: int | None = None,
    plans: Mapping[str, str] | None = None,
    target: Target = "pcie",
    independent: bool = False,
    read_together: Iterable[Iterable[str]] | None = None,
    progress: Callable[[PackProgress], object] | None = None,
) -> PackProgress:
    """Writes a .zf file, which appears whole or not at all. Memory does not grow with the number of rows.

    arrow_data: anything with Arrow's PyCapsule interface, or a Parquet, Arrow IPC, ORC or CSV file.
    threads: 0 uses every core. The output is the same at any count.
    row_group_rows: the most rows in a row group; 524,288 if None.
    plans: forced plans by column name or dotted path, such as {"x": "rle(delta, bitpack)"}.
    target: where loads will take the packed bytes from; "measured" prices plans for this machine's GPU.
    independent: no column is stored in terms of another.
    read_together: the sets of columns that loads and scans will read, such as [["a", "b"], ["c"]]. A column
        is then stored in terms of another only where these reads gain by it.
    progress: called after each row group. An exception from it cancels the pack.
    """
    name = file_path(path)
    options = _options(threads, row_group_rows, plans, target, independent, read_together)
    report = _reporter(progress)
    feed = _input(arrow_data)
    if isinstance(arrow_data, str | os.PathLike) and Path(name).exists() and Path(name).samefile(arrow_data):
        raise ArgumentError(f"{name!r} is the input, and cannot be the output too")
    return PackProgress(*_core.pack(feed, name, bool(overwrite), options, report))


def pack_to_bytes(
    arrow_data: ArrowLike | PathLike,
    *,
    threads: int = 0,
    row_group_rows: int | None = None,
    plans: Mapping[str, str] | None = None,
    target: Target = "pcie",
    independent: bool = False,
    read_together: Iterable[Iterable[str]] | None = None,
    progress: Callable[[PackProgress], object] | None = None,
) -> bytes:
    """The bytes that `pack` would write. `open` takes them."""
    options = _options(threads, row_group_rows, plans, target, independent, read_together)
    report = _reporter(progress)
    return _core.pack_to_bytes(_input(arrow_data), options, report)


def load_plugin(path: PathLike) -> str:
    """Loads an encoding that zipflow-cc made, for the rest of the process, and returns its name.

    Plans can then name it, the planner may pick it, and tables that use it open. A plug-in is a shared
    library and runs as one, so load only those that you trust.
    """
    return _core.load_plugin(file_path(path))
