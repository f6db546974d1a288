"""What compressing a Dask partition costs and saves, and the speed of a link above which it stops paying.

    python bench/dask_wire.py [TABLE.parquet ...]

With no file it uses TPC-H lineitem, for which `tpchgen-cli` must be on the PATH, and made-up tables. Times
are CPU time on one thread, the median of several runs, so other work on the machine matters little.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import zipflow
from distributed.protocol import deserialize, serialize
from zipflow.dask import Compression

ROWS = 524_288
RUNS = 5


class Cost(NamedTuple):
    size: int
    encode: float
    decode: float


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, statistics.median(seconds)


def through_dask(frame: pd.DataFrame) -> Cost:
    (header, frames), encode = timed(lambda: serialize(frame, on_error="raise"))
    back, decode = timed(lambda: deserialize(header, frames))
    assert back.equals(frame)
    return Cost(sum(memoryview(each).nbytes for each in frames), encode, decode)


def through_plugin(frame: pd.DataFrame) -> Cost:
    plugin = Compression()
    plugin.setup(None)
    try:
        return through_dask(frame)
    finally:
        plugin.teardown(None)


def through_lz4(frame: pd.DataFrame) -> Cost:
    """As Dask's own `lz4` setting, without its sampling."""
    codec = pa.Codec("lz4_raw")

    def compress() -> tuple[Any, list[tuple[pa.Buffer, int]]]:
        header, frames = serialize(frame, on_error="raise")
        flat = [memoryview(each).cast("B") for each in frames if len(each)]
        return header, [(codec.compress(each), each.nbytes) for each in flat]

    (header, blocks), encode = timed(compress)
    back, decode = timed(
        lambda: deserialize(header, [memoryview(codec.decompress(*each)) for each in blocks])
    )
    assert back.equals(frame)
    return Cost(sum(block.size for block, _ in blocks), encode, decode)


def through_pack(frame: pd.DataFrame) -> Cost:
    """Without the conversions to Arrow and back that it would need."""
    table = pa.table(frame)
    packed, encode = timed(lambda: zipflow.pack_to_bytes(table, threads=1))
    back, decode = timed(lambda: zipflow.open(packed).load(device="cpu", threads=1))
    assert pa.table(back).equals(table)
    return Cost(len(packed), encode, decode)


def read_partition(path: Path) -> pd.DataFrame:
    table = pq.read_table(path)[:ROWS].combine_chunks()
    kinds = [pa.large_string() if kind == pa.string_view() else kind for kind in table.schema.types]
    table = table.cast(pa.schema(zip(table.schema.names, kinds, strict=True)))  # As pandas holds strings.
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return frame.take(np.arange(len(frame))).reset_index(drop=True)  # Not a slice of the whole file.


def default_partitions() -> Iterator[tuple[str, pd.DataFrame]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "tpchgen-cli",
            "parquet",
            "--scale-factor=0.1",
            "--tables=lineitem",
            f"--output-dir={folder}",
        ]
        subprocess.run(command, check=True, capture_output=True)
        lineitem = read_partition(Path(folder) / "lineitem.parquet")
    yield "lineitem", lineitem
    random = np.random.default_rng(0)
    events = {
        "when": pd.to_datetime(random.integers(0, 1000, ROWS).cumsum(), unit="ms"),
        "user": random.integers(0, 1_000_000, ROWS),
        "page": random.zipf(2, ROWS),
        "status": random.choice([200, 304, 404, 500], ROWS, p=[0.9, 0.06, 0.03, 0.01]),
    }
    yield "integers and times", pd.DataFrame(events)
    yield "random floats", pd.DataFrame({name: random.normal(size=ROWS) for name in "abcd"})


def report(name: str, frame: pd.DataFrame) -> None:
    raw = through_dask(frame)
    print(f"{name}: {len(frame):,} rows, {raw.size / 1e6:.1f} MB")
    for method, measure in {"Compression": through_plugin, "lz4": through_lz4, "pack": through_pack}.items():
        cost = measure(frame)
        added_seconds = cost.encode + cost.decode - raw.encode - raw.decode
        break_even = max(raw.size - cost.size, 0) / added_seconds
        encode, decode = (raw.size / seconds / 1e6 for seconds in (cost.encode, cost.decode))
        print(
            f"  {method:<12} ratio {raw.size / cost.size:5.2f}   encode {encode:5.0f} MB/s"
            f"   decode {decode:5.0f} MB/s   pays below {break_even * 8 / 1e9:5.2f} Gbit/s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="Parquet files, whose first rows are a partition")
    files = parser.parse_args().files
    partitions = ((file.name, read_partition(file)) for file in files) if files else default_partitions()
    for name, frame in partitions:
        report(name, frame)


if __name__ == "__main__":
    main()
