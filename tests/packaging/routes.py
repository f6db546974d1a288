"""What the tests of each way to install share. ZIPFLOW_BIN can name a folder other than build/release/bin."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("ZIPFLOW_BIN", ROOT / "build/release/bin")).resolve().parent
VERSION = re.search(r"project\(zipflow VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
LIBRARIES = ["fmt", "highway", "xxhash", "lz4", "snappy", "libdeflate", "zlib", "zstd", "isa-l"]
BORROWED = re.compile(r"licenses/|zipflow(\.libs)?/[^/]*lib\w+\.so")
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|linux-vdso|ld-linux[\w-]*)\.so")

# Nothing leads a program back to the checkout or its .venv.
OUTSIDE = {
    name: value
    for name, value in os.environ.items()
    if name not in {"PYTHONPATH", "VIRTUAL_ENV", "LD_LIBRARY_PATH", "MAKEFLAGS"}
    and not name.startswith("GIT_")
}
BUILDING = OUTSIDE | {
    "CMAKE_GENERATOR": "Ninja",
    "CMAKE_CXX_COMPILER_LAUNCHER": f"{sys.executable};-S;{HERE / 'reuse_objects.py'};{BUILD}",
}


def attempt(*command, env=OUTSIDE):
    words = list(map(str, command))
    return subprocess.run(words, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def run(*command, env=OUTSIDE):
    result = attempt(*command, env=env)
    assert result.returncode == 0, result.stdout
    return result.stdout


def exported(library):
    """The names that a shared library defines for others, less those of its symbol versions."""
    lines = run("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    symbols = [line.split(maxsplit=2) for line in lines]
    return {name.split("@")[0] for _, kind, name in symbols if kind != "A"}


def assert_self_contained(binary, folder):
    """It needs only the C and C++ runtimes from outside `folder`."""
    for line in run("ldd", binary).splitlines():
        name, _, path = line.split(" (")[0].strip().partition(" => ")
        if not SYSTEM_LIBRARY.match(Path(name).name):
            assert Path(path).resolve().is_relative_to(folder.resolve()), line


def assert_no_paths(folder):
    """No file of ours under `folder` holds a path of the checkout, its build, or a build by pip."""
    unwanted = [os.fsencode(f"{path}/") for path in {ROOT, BUILD, Path(sys.prefix).resolve()}]
    unwanted.append(os.fsencode(Path(tempfile.gettempdir(), "pip-")))
    for file in folder.rglob("*"):
        if file.is_file() and not BORROWED.search(str(file.relative_to(folder))):
            content = file.read_bytes()
            assert [path for path in unwanted if path in content] == [], file


def write_consumer(folder, language, source, recipe, url=""):
    """A project with the program `app`, and the CMake block of docs/install.md that mentions `recipe`."""
    blocks = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    (block,) = [block for block in blocks if recipe in block]
    block = block.replace(" URL ", f" {url} ")
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(consumer LANGUAGES {language})\n"
        f'add_executable(app "{source}")\n{block}'
    )
    return folder
