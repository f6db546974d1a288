"""Times zfzip beside pigz, zstd and lz4. `zipflow-bench zfzip` starts it.

Each subject is a process that reads a file in the page cache and writes to /dev/null. The subjects of a case
take turns. Their first run is not timed, and its output is verified: what zfzip compresses, by the peer.
"""

import argparse
import contextlib
import filecmp
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Source code, programs, a Python's library, documents of which many are compressed, and translations.
FOLDERS = ["/usr/include", "/usr/bin", "/usr/lib/python3*", "/usr/share/doc", "/usr/share/locale"]
FOLDER_BYTES = 24 << 20
LEAST_BYTES = 80_000_000

Command = list[str]


@dataclass(frozen=True)
class Case:
    name: str
    format: str
    threads: int
    flags: tuple[str, ...] = ()
    # The subject whose output is decompressed. None to compress.
    writer: str | None = None

    @property
    def peer(self) -> str:
        return "pigz" if self.format in ("gzip", "zlib") else self.format

    def peer_command(self) -> Command:
        threads = {"pigz": [f"-p{self.threads}"], "zstd": [f"-T{self.threads}"], "lz4": []}[self.peer]
        return [self.peer, "-q", *threads, *(["-z"] if self.format == "zlib" else [])]

    def commands(self, zfzip: str) -> dict[str, Command]:
        ours = [zfzip, f"--format={self.format}", f"-p{self.threads}", *self.flags]
        return {"zipflow": ours, self.peer: self.peer_command()}


def all_cases(thread_counts: list[int]) -> Iterator[Case]:
    threads = max(thread_counts)
    for name, peer in [("gzip", "pigz"), ("zlib", "pigz"), ("zstd", "zstd"), ("lz4", "lz4")]:
        yield Case(f"{name}/compress", name, threads)
        yield Case(f"{name}/decompress", name, threads, writer="zipflow")
        yield Case(f"{name}/decompress-stock", name, threads, writer=peer)
    yield Case("gzip/compress-single-member", "gzip", threads, ("--single-member",))
    for count in thread_counts:
        yield Case(f"scaling/compress/{count}", "gzip", count)
        yield Case(f"scaling/decompress/{count}", "gzip", count, writer="zipflow")


def mix_files(archive: Path) -> Path:
    """A tar of the first files, by name, that fit into each folder's share."""
    with tarfile.open(archive, "w") as tar:
        for pattern in FOLDERS:
            left = FOLDER_BYTES
            for path in sorted(Path("/").glob(f"{pattern[1:]}/**/*")):
                is_plain = path.is_file() and not path.is_symlink() and os.access(path, os.R_OK)
                if is_plain and path.stat().st_size <= left:
                    tar.add(path)
                    left -= path.stat().st_size
    return archive


def run_once(command: Command, source: Path, target: Path) -> tuple[float, float]:
    """Returns the milliseconds on the clock and on the processors."""
    with source.open("rb") as reading, target.open("wb") as writing:
        start = time.perf_counter()
        process = subprocess.Popen([*command, "-c"], stdin=reading, stdout=writing)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"zfzip: `{' '.join(command)}` ended with status {process.returncode}")
    return 1000 * seconds, 1000 * (usage.ru_utime + usage.ru_stime)


def measure(case: Case, zfzip: str, raw: Path, folder: Path, runs: int) -> Iterator[dict[str, Any]]:
    commands = case.commands(zfzip)
    packed, back = folder / "packed", folder / "back"
    if case.writer:
        run_once(commands[case.writer], raw, packed)
    stored_bytes, verified = {}, {}
    for subject, command in commands.items():
        if not case.writer:
            run_once(command, raw, packed)
        run_once([*(command if case.writer else case.peer_command()), "-d"], packed, back)
        stored_bytes[subject], verified[subject] = packed.stat().st_size, filecmp.cmp(raw, back, False)
        filecmp.clear_cache()
        back.unlink()

    source, flags = (packed, ["-d"]) if case.writer else (raw, [])
    times: dict[str, list[tuple[float, float]]] = {subject: [] for subject in commands}
    for _ in range(runs):
        for subject, command in commands.items():
            times[subject].append(run_once([*command, *flags], source, Path(os.devnull)))
    for subject, pairs in times.items():
        clock, processors = zip(*pairs, strict=True)
        yield {
            "suite": "zfzip",
            "case": case.name,
            "subject": subject,
            "median_ms": statistics.median(clock),
            "min_ms": min(clock),
            "max_ms": max(clock),
            "cpu_ms": statistics.median(processors),
            "threads": case.threads,
            "raw_bytes": raw.stat().st_size,
            "stored_bytes": stored_bytes[subject],
            "verified": verified[subject],
            "gpu": "",
        }


def summary(ours: dict[str, Any], peer: dict[str, Any]) -> str:
    return (
        f"{ours['case']:30}{ours['median_ms']:9.1f} ms  {peer['subject']:5}{peer['median_ms']:9.1f} ms"
        f"{peer['median_ms'] / ours['median_ms']:7.2f}x the speed"
        f"{peer['cpu_ms'] / ours['cpu_ms']:7.2f}x by CPU time"
        f"{100 * (ours['stored_bytes'] / peer['stored_bytes'] - 1):+7.1f}% size"
    )


def chosen_cases(starts: list[str], thread_counts: list[int]) -> list[Case]:
    cores = len(os.sched_getaffinity(0))
    cases = list(all_cases(thread_counts or sorted({cores, *(1 << k for k in range(cores.bit_length()))})))
    chosen = []
    for start in starts:
        found = [case for case in cases if f"{case.name}/".startswith(f"{start}/")]
        if not found:
            sys.exit(f"zfzip: {start} is not a case; --help lists them")
        chosen += found
    return chosen or cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zfzip", required=True)
    parser.add_argument("--input", default="", help="a file; by default, a mix of this system's")
    parser.add_argument("--json", default="", help="add the records to the end of this file")
    parser.add_argument("--cases", default="")
    parser.add_argument("--threads", default="")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    starts, counts = ([word for word in text.split(",") if word] for text in (options.cases, options.threads))
    cases = chosen_cases(starts, list(map(int, counts)))
    if missing := sorted({case.peer for case in cases if not shutil.which(case.peer)}):
        sys.exit(f"zfzip: its peers are missing. Run: apt-get install {' '.join(missing)}")

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        records = stack.enter_context(Path(options.json or os.devnull).open("a"))
        raw = Path(options.input) if options.input else mix_files(folder / "mixed.tar")
        size = raw.stat().st_size
        print(f"zfzip on {size:,} bytes{', too few for steady figures' if size < LEAST_BYTES else ''}")
        for case in cases:
            ours, peer = measure(case, options.zfzip, raw, folder, options.runs)
            print(json.dumps(ours), json.dumps(peer), sep="\n", file=records, flush=True)
            print(summary(ours, peer), flush=True)
            if not (ours["verified"] and peer["verified"]):
                sys.exit(f"zfzip: {case.name} gave other bytes")


if __name__ == "__main__":
    main()
