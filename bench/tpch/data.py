"""The data folder. It keeps all that is slow to make, so that the suite can run in parts.

    sfSCALE/TABLE.parquet              or TABLE/TABLE.N.parquet, for a large one
    sfSCALE/reference/                 DuckDB's answers and statistics: small, and good on any machine
    sfSCALE/packed/TABLE-DIGEST.zf     one for each set of options

A file appears whole or not at all.
"""

import hashlib
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq
import zipflow

from .answers import with_ties
from .log import phase
from .standard import QUERIES, TABLES, Query, named_in

if TYPE_CHECKING:
    import duckdb

CORES = len(os.sched_getaffinity(0))
LARGE_TABLES = ("partsupp", "orders", "lineitem")
ALL_QUERIES = "\n".join(query.template for query in QUERIES.values())


@dataclass(frozen=True)
class Statistics:
    """Of the columns of one table that any query reads."""

    rows: int
    raw_bytes: dict[str, int]
    spans: dict[str, int]  # of each key, whose values are from 0 to below this


def tables_of(queries: Iterable[Query]) -> list[str]:
    return named_in("\n".join(query.template for query in queries), TABLES)


def raw_type(type: pa.DataType) -> pa.DataType:
    """In the raw layout."""
    if pa.types.is_decimal(type):
        return pa.decimal64(type.precision, type.scale)
    return pa.string() if pa.types.is_string_view(type) else type


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(path)


def _generator() -> str:
    folders = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    program = shutil.which("tpchgen-cli", path=folders)
    if program is None:
        raise FileNotFoundError("tpchgen-cli is neither on PATH nor beside Python; `make build` installs it")
    return program


@dataclass(frozen=True)
class Data:
    root: Path
    scale: float
    part_scale: float = 10  # a larger table is generated in parts of this scale

    @property
    def folder(self) -> Path:
        return self.root / f"sf{self.scale:g}"

    def files(self, table: str) -> list[Path]:
        parts = math.ceil(self.scale / self.part_scale) if table in LARGE_TABLES else 1
        if parts == 1:
            return [self.folder / f"{table}.parquet"]
        return [self.folder / table / f"{table}.{part}.parquet" for part in range(1, parts + 1)]

    def prepare(self, queries: list[Query]) -> None:
        """Makes what every subject needs. DuckDB is imported only if some of it is missing."""
        tables = tables_of(queries)
        self.generate(tables)
        unknown = [table for table in tables if not self._statistics_file(table).exists()]
        unanswered = [query for query in queries if not self._answer_file(query).exists()]
        if not unknown and not unanswered:
            return
        with phase("DuckDB's answers and statistics"), self.connect(tables) as database:
            for table in unknown:
                found = asdict(self._gather(database, table))
                _write(self._statistics_file(table), json.dumps(found).encode())
            for query in unanswered:
                unlimited = query.text(self.scale).removesuffix(f"LIMIT {query.limit}")
                sink = pa.BufferOutputStream()
                pq.write_table(with_ties(query, database.sql(unlimited).to_arrow_table()), sink)
                _write(self._answer_file(query), sink.getvalue().to_pybytes())

    def generate(self, tables: Iterable[str]) -> None:
        # The generator takes a second to start, so each run makes a part of several tables.
        runs: dict[tuple[int, int], dict[str, Path]] = defaultdict(dict)
        for table in tables:
            files = self.files(table)
            for part, file in enumerate(files, 1):
                if not file.exists():
                    runs[part, len(files)][table] = file
        for (part, parts), wanted in runs.items():
            options = [f"--scale-factor={self.scale:g}", f"--tables={','.join(wanted)}"]
            if parts > 1:
                options += [f"--parts={parts}", f"--part={part}", "--compression=ZSTD(1)"]
            self.folder.mkdir(parents=True, exist_ok=True)
            with (
                phase(f"generate {' '.join(options)}"),
                tempfile.TemporaryDirectory(dir=self.folder) as scratch,
            ):
                subprocess.run([_generator(), "parquet", "--quiet", *options, "-o", scratch], check=True)
                for file in wanted.values():
                    file.parent.mkdir(exist_ok=True)
                    Path(scratch, file.relative_to(self.folder)).replace(file)

    def connect(self, tables: Iterable[str]) -> "duckdb.DuckDBPyConnection":
        """With a view of each table's files."""
        import duckdb

        database = duckdb.connect(config={"threads": CORES, "temp_directory": str(self.folder / "duckdb")})
        database.execute("SET enable_progress_bar = false")
        for table in tables:
            database.read_parquet([str(file) for file in self.files(table)]).create_view(table)
        return database

    def read(self, table: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Those columns with those types, read on every core but never far ahead."""

        def read_group(file: Path, metadata: pq.FileMetaData, group: int) -> pa.Table:
            with pq.ParquetFile(file, metadata=metadata) as reader:
                return reader.read_row_group(group, schema.names, use_threads=False).cast(schema)

        groups = []
        for file in self.files(table):
            metadata = pq.read_metadata(file)
            groups += [(file, metadata, group) for group in range(metadata.num_row_groups)]
        window = 4 * CORES
        with ThreadPoolExecutor(CORES) as pool:
            for first in range(0, len(groups), window):
                for rows in pool.map(lambda group: read_group(*group), groups[first : first + window]):
                    yield from rows.to_batches()

    def schema(self, table: str) -> pa.Schema:
        return pq.read_schema(self.files(table)[0])

    def columns(self, table: str, queries: Iterable[Query]) -> list[str]:
        """Those that the queries name."""
        return named_in("\n".join(query.template for query in queries), self.schema(table).names)

    def packed(self, table: str, **options: Any) -> Path:
        """The whole table, whichever of its columns are read."""
        path = self.folder / "packed" / f"{table}-{_digest(options)}.zf"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            schema = self.schema(table)
            with phase(f"pack {path}"):
                zipflow.pack(
                    pa.RecordBatchReader.from_batches(schema, self.read(table, schema)), path, **options
                )
        return path

    def statistics(self, table: str) -> Statistics:
        return Statistics(**json.loads(self._statistics_file(table).read_text()))

    def answer(self, query: Query) -> pa.Table:
        return pq.ParquetFile(self._answer_file(query)).read()

    def _statistics_file(self, table: str) -> Path:
        return self.folder / "reference" / f"{table}-{_digest(ALL_QUERIES)}.json"

    def _answer_file(self, query: Query) -> Path:
        return self.folder / "reference" / f"{query.name}-{_digest(query.text(self.scale))}.parquet"

    def _gather(self, database: "duckdb.DuckDBPyConnection", table: str) -> Statistics:
        def total(expression: str) -> int:
            return int(database.execute(f"SELECT {expression} FROM {table}").fetchall()[0][0])

        rows, schema = total("count(*)"), self.schema(table)
        # With few suppliers, the generator can give a part the same one twice.
        if table == "partsupp" and total("count(DISTINCT (ps_partkey, ps_suppkey))") < rows:
            raise RuntimeError(
                f"partsupp repeats its primary key at the scale {self.scale:g}; use 0.025 or more"
            )
        types = {name: raw_type(schema.field(name).type) for name in self.columns(table, QUERIES.values())}
        raw_bytes = {
            name: total(f"sum(strlen({name})) + 4 * (count(*) + 1)")
            if type == pa.string()
            else rows * type.byte_width
            for name, type in types.items()
        }
        return Statistics(
            rows, raw_bytes, {name: total(f"max({name}) + 1") for name in types if name.endswith("key")}
        )
