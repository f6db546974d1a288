"""Prints the size of each file as a .zf table, beside its size as Parquet with zstd and pyarrow's defaults.

A .txt file is a column with a value a line, and a .f64 file one of little-endian doubles. CSV is a table.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parent.parent


def read_table(path: Path) -> pa.Table:
    if path.suffix == ".txt":
        return pa.table({"text": pa.array(path.read_bytes().splitlines(), pa.binary())})
    if path.suffix == ".f64":
        return pa.table({"number": pa.array(memoryview(path.read_bytes()).cast("d"), pa.float64())})
    if path.suffix == ".csv":
        options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
        return pyarrow.csv.read_csv(path, convert_options=options)
    return pq.read_table(path)


def sizes(table: pa.Table, zipflow: Path) -> tuple[int, int]:
    """As Parquet and as .zf, whose values are checked."""
    with tempfile.TemporaryDirectory() as folder:
        parquet, packed, unpacked = (Path(folder, name) for name in ("t.parquet", "t.zf", "t.arrow"))
        pq.write_table(table, parquet, compression="zstd")
        subprocess.run([zipflow, "pack", parquet, "-o", packed], check=True, stdout=subprocess.DEVNULL)
        subprocess.run([zipflow, "unpack", packed, "-o", unpacked], check=True, stdout=subprocess.DEVNULL)
        if not pa.ipc.open_file(unpacked.read_bytes()).read_all().equals(pq.read_table(parquet)):
            raise ValueError("the values differ after unpacking, or hold NaN")
        return parquet.stat().st_size, packed.stat().st_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--zipflow", type=Path, default=ROOT / "build/release/bin/zipflow")
    arguments = parser.parse_args()
    ratios = []
    for path in arguments.files:
        try:
            parquet, packed = sizes(read_table(path), arguments.zipflow)
        except (OSError, TypeError, ValueError, subprocess.CalledProcessError) as error:
            sys.exit(f"{path}: {error}")
        ratios.append(packed / parquet)
        print(f"{path.name:24} {parquet:>13,} {packed:>13,} {ratios[-1]:6.3f}")
    print(f"{'geometric mean':52} {statistics.geometric_mean(ratios):6.3f}")


if __name__ == "__main__":
    main()
