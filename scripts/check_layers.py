"""Checks that each folder includes only what lies above it in the layering, and prints what does not."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# "zipflow" is include/zipflow, and the rest are in src/. Folders in one entry may not include each other.
LAYERS = [
    ["zipflow"],
    ["base"],
    ["simd"],
    ["simt"],
    ["format"],
    ["ir"],
    ["codecs"],
    ["encodings"],
    ["planner"],
    ["writer"],
    ["compiler"],
    ["device"],
    ["runtime"],
    ["frames"],
    ["live", "batches"],
    ["streams", "grids", "loops"],
    ["scan", "spill", "ingest"],
    ["api"],
]
RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}
PUBLIC_API_USERS = {"apps", "examples", "python", "llvm"}
# Ordinary CUDA programs, for the compiler pass to rewrite.
CUDA_PROGRAMS = {Path("examples/upload_chunks.c"), Path("tests/llvm/loops/on_gpu.cpp")}
SUFFIXES = {".c", ".cpp", ".hpp", ".h", ".cu", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
CUDA_HEADER = re.compile(r"(cuda\w*|nvrtc|nvcomp)\.h(pp)?$|(cuda|cub|thrust|nvcomp|nvtx3)/")
ARROW_HEADER = re.compile(r"(arrow|parquet)/")


def find_problem(root: Path, source: Path, header: str) -> str | None:
    """Why `source`, which is relative to `root`, may not include `header`."""
    top, folder = source.parts[:2]
    if source in CUDA_PROGRAMS:
        return None
    if top == "tests" and header.startswith("nvtx3/"):
        return None  # a test stands in for a profiler, and NVTX needs no CUDA
    if CUDA_HEADER.match(header) and top != "bench" and (top, folder) != ("src", "device"):
        return "only src/device and bench may include CUDA headers"
    if top in {"bench", "tests"}:
        return None
    if ".." in Path(header).parts:
        return "name a header by its folder, without '..'"
    if top in PUBLIC_API_USERS:
        return f"{top} may use only the public API" if (root / "src" / header).exists() else None
    if ARROW_HEADER.match(header):
        return "the library may not use Arrow C++"
    if folder not in RANKS:
        return "its folder has no place in the layers in scripts/check_layers.py"
    target = Path(header).parts[0]
    if target in RANKS and target != folder and RANKS[target] >= RANKS[folder]:
        return f"{target} is not above {folder}"
    return None


def find_problems(root: Path) -> Iterator[str]:
    for top in ["include", "src", "bench", "tests", *sorted(PUBLIC_API_USERS)]:
        for path in sorted(path for path in (root / top).rglob("*") if path.suffix in SUFFIXES):
            source = path.relative_to(root)
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
                if (match := INCLUDE.match(line)) and (problem := find_problem(root, source, match[1])):
                    yield f"{source}:{number}: includes {match[1]}: {problem}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    problems = list(find_problems(root))
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
