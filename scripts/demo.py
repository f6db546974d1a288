"""Packs TPC-H lineitem, loads it on the best device, checks every value and prints the gain."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parent.parent


def run(program: Path, *arguments: object, capture: bool = False) -> str:
    """Shows a command as a user would type it, and runs it. Its failure ends the demo."""
    words = [str(argument) for argument in arguments]
    print(f"\n$ {shlex.join([program.name, *words])}", flush=True)
    result = subprocess.run([program, *words], stdout=subprocess.PIPE if capture else None, text=True)
    if result.returncode != 0:
        sys.exit(f"demo: {program.name} failed")
    return result.stdout


def generate_lineitem(folder: Path, scale: str) -> Path:
    """The file gets its name only when it is whole, so that an interrupted demo can be run again."""
    path = folder / f"lineitem-sf{scale}.parquet"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            generator = Path(sys.executable).with_name("tpchgen-cli")
            run(
                generator, "parquet", "--scale-factor", scale, "--tables", "lineitem", "--output-dir", scratch
            )
            (Path(scratch) / "lineitem.parquet").rename(path)
    return path


def check_against_source(zipflow: Path, packed: Path, source: Path) -> None:
    with tempfile.TemporaryDirectory(dir=packed.parent) as scratch:
        unpacked = Path(scratch) / "lineitem.arrow"
        run(zipflow, "unpack", packed, "-o", unpacked)
        with pa.memory_map(str(unpacked)) as file:
            actual = pa.ipc.open_file(file).read_all()
            rows = 0
            for expected in pq.ParquetFile(source, pre_buffer=False).iter_batches():
                if not actual.slice(rows, len(expected)).equals(pa.table(expected)):
                    sys.exit(f"demo: {packed} differs from {source} after row {rows:,}")
                rows += len(expected)
            if rows != len(actual):
                sys.exit(f"demo: {packed} has {len(actual):,} rows, but {source} has {rows:,}")


def print_gain(load: dict[str, Any], system: dict[str, Any], source: Path, packed: Path) -> None:
    rows, raw, load_ms = load["rows"], load["decoded_bytes"], load["median_ms"]
    print(f"\nlineitem, {rows:,} rows. Verified: every value equals the source's.\n")
    sizes = {
        "Arrow columns": raw,
        "Parquet (Snappy)": source.stat().st_size,
        "ZipFlow": packed.stat().st_size,
    }
    for name, size in sizes.items():
        print(f"  {name:<18}{size / 1e6:8.1f} MB{8 * size / rows:8.1f} bits a row{raw / size:7.2f}x")

    print(
        f"\n  Load on {load['device']}: {load_ms:.2f} ms, {load['decoded_gb_per_s']:.1f} GB/s decoded",
        end=" ",
    )
    print(f"(median of {load['repeats']}, from host memory)")
    print(f"  Not in that time: {load['pin_ms']:.0f} ms to read, pin and check the file;", end=" ")
    print(f"the first load took {load['first_ms']:.0f} ms")
    gpu = next((gpu for gpu in system["gpus"] if gpu["device"] == load["device"]), None)
    if gpu is None:
        print(f"  No GPU was used: {load['fallback']}")
        print(f"  A load onto one would send {raw / load['stored_bytes']:.2f}x fewer bytes than a raw copy.")
        return
    link = gpu["link_gb_per_s"]
    raw_ms = raw / link / 1e6
    print(
        f"  Raw copy to the {gpu['name']}: {raw_ms:.2f} ms (computed from the measured link, {link:.1f} GB/s)"
    )
    print(f"  Gain: {raw_ms / load_ms:.2f}x the speed of a raw copy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", default="1", help="the TPC-H scale factor (default: 1)")
    parser.add_argument("--folder", type=Path, default=Path("build/demo"), help="where the files go")
    parser.add_argument(
        "--zipflow", type=Path, default=ROOT / "build/release/bin/zipflow", help="the command"
    )
    arguments = parser.parse_args()
    zipflow = arguments.zipflow

    arguments.folder.mkdir(parents=True, exist_ok=True)
    source = generate_lineitem(arguments.folder, arguments.scale)
    packed = source.with_suffix(".zf")
    run(zipflow, "pack", source, "-o", packed, "--force")
    run(zipflow, "inspect", packed)
    flags = ["--narrow-decimals", "--views-as-offsets", "--pin", "--repeat", "5", "--verify", "--json"]
    load = json.loads(run(zipflow, "load", packed, *flags, capture=True))
    system = json.loads(run(zipflow, "doctor", "--json", capture=True))
    check_against_source(zipflow, packed, source)
    print_gain(load, system, source, packed)


if __name__ == "__main__":
    main()
