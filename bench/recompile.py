"""Times upload.cpp as Clang compiles it with the pass and without. `zipflow-bench recompile` starts it.

Each subject is one process that runs every case. A case's first run is reported apart from its median.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from zfzip import mix_files

KIB, MIB = 1 << 10, 1 << 20
# The codec, the raw bytes, those of a chunk, and the host buffer.
CASES = {
    "lz4/1GiB": ("lz4", 1024 * MIB, 64 * KIB, "fresh"),
    "lz4": ("lz4", 256 * MIB, 64 * KIB, "fresh"),
    "lz4/vector": ("lz4", 256 * MIB, 64 * KIB, "vector"),
    "lz4/pinned": ("lz4", 256 * MIB, 64 * KIB, "pinned"),
    "lz4/32MiB": ("lz4", 32 * MIB, 64 * KIB, "fresh"),
    "lz4/8MiB": ("lz4", 8 * MIB, 64 * KIB, "fresh"),
    "lz4/chunks-4KiB": ("lz4", 256 * MIB, 4 * KIB, "fresh"),
    "lz4/chunks-1MiB": ("lz4", 256 * MIB, MIB, "fresh"),
    **{codec: (codec, 256 * MIB, 64 * KIB, "fresh") for codec in ["snappy", "zstd", "zlib"]},
}
PROGRAMS = {"zipflow": "upload-recompiled", "plain": "upload-plain"}


def run(program: Path, raw: Path, runs: int, cases: list[str], cache: Path) -> list[dict[str, Any]]:
    command = [program, raw, 1 + runs, *(word for case in cases for word in CASES[case])]
    environment = os.environ | {"ZIPFLOW_CACHE_DIR": str(cache), "CUDA_CACHE_DISABLE": "1"}
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if result.returncode != 0:
        sys.exit(f"recompile: {program.name} ended with status {result.returncode}: {result.stderr.strip()}")
    records = []
    for case, line in zip(cases, result.stdout.splitlines(), strict=True):
        stored_bytes, verified, first, *times = map(float, line.split())
        record = {"suite": "recompile", "case": case, "first_ms": first, "verified": verified == 1}
        record |= {"median_ms": statistics.median(times), "min_ms": min(times), "max_ms": max(times)}
        records.append(record | {"raw_bytes": CASES[case][1], "stored_bytes": int(stored_bytes)})
    return records


def gpu_name() -> str:
    query = "nvidia-smi --query-gpu=name --format=csv,noheader"
    return subprocess.run(query, shell=True, capture_output=True, text=True).stdout.partition("\n")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder with both")
    parser.add_argument("--input", default="", help="a file; by default, a mix of this system's")
    parser.add_argument("--json", default="", help="add the records to the end of this file")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    programs = {subject: options.programs / name for subject, name in PROGRAMS.items()}
    if subprocess.run([programs["plain"], __file__, "0"], capture_output=True).returncode != 0:
        sys.exit("recompile: it needs a GPU")

    with tempfile.TemporaryDirectory() as folder:
        raw = Path(options.input) if options.input else mix_files(Path(folder, "mixed.tar"))
        cache = Path(folder, "cache")
        (cold,) = run(programs["zipflow"], raw, 1, list(CASES)[:1], cache)
        ours, plain = (run(program, raw, options.runs, list(CASES), cache) for program in programs.values())
    ours[0]["cold_ms"] = cold["first_ms"]

    gpu = gpu_name()
    with Path(options.json or os.devnull).open("a") as output:
        for subject, records in zip(programs, [ours, plain], strict=True):
            output.writelines(
                json.dumps(record | {"subject": subject, "gpu": gpu}) + "\n" for record in records
            )
    for one, peer in zip(ours, plain, strict=True):
        print(
            f"{one['case']:18}{one['median_ms']:8.1f} ms  plain{peer['median_ms']:8.1f} ms"
            f"{peer['median_ms'] / one['median_ms']:7.1f}x the speed"
            f"   first run{one['first_ms']:8.1f} ms  plain{peer['first_ms']:8.1f} ms"
        )
    print(f"The first run with no kernel in the cache took {cold['first_ms']:.0f} ms.")
    if not all(record["verified"] for record in [cold, *ours, *plain]):
        sys.exit("recompile: the GPU got other bytes")


if __name__ == "__main__":
    main()
