"""Building from source with CMake: inside another project, and with a library missing."""

import re
from pathlib import Path

from routes import BUILDING, HERE, VERSION, attempt, run, write_consumer


def settings(build):
    """CMake's own entries in the cache, less those that it finds or derives."""
    cache = (Path(build) / "CMakeCache.txt").read_text()
    return dict(re.findall(r"^((?:CMAKE|BUILD|CPACK)_\w+):(?:STRING|BOOL|PATH)=(.*)", cache, re.MULTILINE))


def test_fetch_content(repository):
    project = write_consumer(
        Path("consumer"), "CXX", HERE / "consumer.cpp", "FetchContent", repository.as_uri()
    )
    run("cmake", "-S", project, "-B", "build", env=BUILDING)
    run("cmake", "--build", "build", env=BUILDING)
    assert run("build/app") == f"{VERSION}: 8000 bytes came back, and a missing file is error 4\n"

    # Only the library was built, with optimisation, and nothing of it is installed.
    ours = Path("build/_deps/zipflow-build")
    assert {part for path in ours.rglob("*.o") for part in path.parts if part.endswith(".dir")} == {
        "zipflow.dir"
    }
    commands = run("ninja", "-C", "build", "-t", "commands", "app").splitlines()
    assert all(" -O3 " in command for command in commands if re.search(r"-o \S*zipflow\.dir", command))
    run("cmake", "--install", "build", "--prefix", "prefix")
    assert not Path("prefix").exists()

    # The parent gets no flag but the standard, and has the settings that it would have alone.
    (own,) = [command for command in commands if "-o CMakeFiles/app.dir" in command]
    assert re.findall(r" (-[DOWf]\S*|-std\S*)", own) == ["-std=gnu++20"]
    assert not Path("build/compile_commands.json").exists()
    Path("CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.22)\nproject(consumer CXX)\n")
    run("cmake", "-S", ".", "-B", "alone", env=BUILDING)
    assert settings("build") == settings("alone")


def test_missing_libraries_are_named(repository):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["hwy", "CLI11"]]
    result = attempt("cmake", "-S", repository, "-B", "build", *hidden)
    assert result.returncode != 0
    assert "apt-get install libhwy-dev libcli11-dev\n" in result.stdout
