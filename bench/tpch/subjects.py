"""The subjects: plans over each feed, and DuckDB."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from .data import Data, tables_of
from .engine import Engine
from .feeds import DecodingFeed, Feed, FusedFeed, RawFeed
from .log import phase
from .machine import Machine
from .nvcomp import NvcompFeed
from .plans import PLANS
from .standard import QUERIES, Query, named_in

# nvCOMP is last, since its set-up is the longest.
SUBJECTS = ("zipflow", "zipflow-independent", "zipflow-default", "zipflow-decode", "raw", "duckdb", "nvcomp")


@dataclass(frozen=True)
class Settings:
    data: Data
    gpu: str  # its name; empty for the CPU
    runs: int
    nvcomp_library: Path
    deflate_level: int


@dataclass(frozen=True)
class Outcome:
    answer: pa.Table
    raw_bytes: int  # of the columns that it read
    stored_bytes: int  # that it fetched for them


class Subject(Protocol):
    def begin_case(self, query: Query, memory_limit: int | None) -> None: ...

    def poison(self) -> None:
        """Before each run."""

    def run(self) -> Outcome:
        """The timed part."""

    def details(self) -> dict[str, object]: ...


def raw_bytes_of(data: Data, query: Query) -> int:
    """Of the columns that its text names."""
    sizes = {name: size for table in query.tables for name, size in data.statistics(table).raw_bytes.items()}
    return sum(sizes[name] for name in named_in(query.template, sizes))


class Planned:
    def __init__(self, feed: Feed, data: Data) -> None:
        self._feed, self._data = feed, data

    def begin_case(self, query: Query, memory_limit: int | None) -> None:
        self._plan = PLANS[query.name]
        self._statistics = {table: self._data.statistics(table) for table in query.tables}
        self._feed.begin_case(memory_limit)

    def poison(self) -> None:
        self._feed.poison()

    def run(self) -> Outcome:
        engine = Engine(self._feed, self._statistics, self._data.scale)
        return Outcome(self._plan(engine), engine.raw_bytes, engine.stored_bytes)

    def details(self) -> dict[str, object]:
        return {"untimed": "compressing, pinning, allocating, the first compile", **self._feed.details()}


class DuckDb:
    """Holds the tables in memory twice, plain and compressed, and gives each query the faster."""

    _LAYOUTS = {"plain": "", "compressed": "(COMPRESS)"}
    _TRIALS = 3

    def __init__(self, data: Data, queries: list[Query]) -> None:
        self._data = data
        tables = tables_of(queries)
        self._database = data.connect(tables)
        with phase("load DuckDB's tables"):
            for layout, options in self._LAYOUTS.items():
                self._database.execute(f"ATTACH ':memory:' AS {layout} {options}")
                for table in tables:
                    columns = ", ".join(data.columns(table, queries))
                    self._database.execute(f"CREATE TABLE {layout}.{table} AS SELECT {columns} FROM {table}")
            self._database.execute("CHECKPOINT compressed")

    def _trial_seconds(self, layout: str) -> float:
        self._database.execute(f"USE {layout}")
        start = time.perf_counter()
        self.run()
        return time.perf_counter() - start

    def begin_case(self, query: Query, memory_limit: int | None) -> None:
        self._text, self._raw_bytes = query.text(self._data.scale), raw_bytes_of(self._data, query)
        self._layout = min(list(self._LAYOUTS) * self._TRIALS, key=self._trial_seconds)
        self._database.execute(f"USE {self._layout}")

    def poison(self) -> None:
        pass

    def run(self) -> Outcome:
        return Outcome(self._database.sql(self._text).to_arrow_table(), self._raw_bytes, 0)

    def details(self) -> dict[str, object]:
        ((version, threads),) = self._database.execute(
            "SELECT version(), current_setting('threads')"
        ).fetchall()
        return {
            "untimed": "loading the tables",
            "version": version,
            "threads": threads,
            "layout": self._layout,
        }


def _pack_options(subject: str, data: Data, table: str) -> dict[str, Any]:
    if subject == "zipflow-default":
        return {}
    if subject == "zipflow-independent":
        return {"independent": True}
    # Of all the queries, whichever are run.
    return {
        "read_together": [data.columns(table, [query]) for query in QUERIES.values() if table in query.tables]
    }


def make_feed(name: str, settings: Settings, machine: Machine, queries: list[Query]) -> Feed:
    data, tables = settings.data, tables_of(queries)
    if name.startswith("zipflow"):
        files = {table: data.packed(table, **_pack_options(name, data, table)) for table in tables}
        return (DecodingFeed if name == "zipflow-decode" else FusedFeed)(machine, files)
    columns = {table: data.columns(table, queries) for table in tables}
    if name == "raw":
        return RawFeed(machine, data, columns)
    return NvcompFeed(machine, data, columns, settings.nvcomp_library, settings.deflate_level)


def make_subject(name: str, settings: Settings, machine: Machine, queries: list[Query]) -> Subject:
    if name == "duckdb":
        return DuckDb(settings.data, queries)
    return Planned(make_feed(name, settings, machine, queries), settings.data)
