"""Runs clang-tidy on every core over the sources of the given build folders, each source once."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def is_unity(source: Path) -> bool:
    """Whether CMake wrote this file to include several of ours."""
    return source.parent.name == "Unity"


def find_sources(builds: list[Path]) -> dict[Path, Path]:
    """Maps each source to the first build that compiles it. Generated sources are left out."""
    sources: dict[Path, tuple[Path, Path]] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = Path(entry["file"]).resolve()
            if not source.is_relative_to(build):
                sources.setdefault(source, (source, build))
            elif is_unity(source):
                sources.setdefault(source.relative_to(build), (source, build))
    return dict(sources.values())


def tidy(source: Path, build: Path) -> bool:
    # Compiler warnings are the build's job, and Clang's differ from GCC's.
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--extra-arg=-w"]
    if is_unity(source):
        ours = f"^{re.escape(str(ROOT))}/(include|src|apps|bench|tests|examples)/.*(pp|cuh)$"
        command += [f"--header-filter={ours}", "--checks=-bugprone-suspicious-include"]
    result = subprocess.run([*command, "-p", str(build), str(source)], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    sources = find_sources([Path(folder).resolve() for folder in sys.argv[1:]])
    slowest_first = sorted(sources, key=lambda source: not is_unity(source))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: tidy(source, sources[source]), slowest_first))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
